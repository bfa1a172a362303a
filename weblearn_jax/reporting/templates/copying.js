// Where the clipboard is refused, the text is still left selected for Ctrl+C.
function copyOnClick(button, element) {
  const label = button.textContent;
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(element);
    try {
      await navigator.clipboard.writeText(element.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
    setTimeout(() => (button.textContent = label), 1500);
  });
}
