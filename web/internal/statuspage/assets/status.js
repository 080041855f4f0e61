// Pages work without this. It completes the addresses that visitors copy, and copies them.
"use strict";

for (const address of document.querySelectorAll("[data-address]")) {
  address.textContent = new URL(address.textContent, location.href).href;
}

// A page that is not served securely has no clipboard.
for (const button of navigator.clipboard ? document.querySelectorAll(".copy button") : []) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}
