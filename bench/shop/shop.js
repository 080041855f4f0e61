const form = document.querySelector("form");
const post = (url, body) => fetch(url, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
let quote;

document.getElementById("buy").onclick = async () => {
  quote = await (await post("quote", { sku: "A1" })).json();
  document.getElementById("total").textContent = `Total ${quote.total}`;
  form.hidden = false;
};

form.onsubmit = event => {
  event.preventDefault();
  post("orders", { email: form.elements.email.value, total: quote.total }).catch(() => form.append("The order was not sent."));
};
