// The button needs a script, so it is hidden until this has run.
const printButton = document.getElementById("print");
if (printButton) {
  printButton.hidden = false;
  printButton.addEventListener("click", () => print());
}

// A range wins over a month, so choosing a month clears the range.
const reportFields = document.querySelector(".report-form").elements;
reportFields.month.addEventListener("input", () => {
  reportFields.from.value = "";
  reportFields.until.value = "";
});
