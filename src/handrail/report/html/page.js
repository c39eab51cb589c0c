// What every page does. Outside text only ever enters the page as a text node.

const byId = (id) => document.getElementById(id);

function element(name, className, ...children) {
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

let dark = matchMedia("(prefers-color-scheme: dark)").matches;
const nameOtherTheme = () => (byId("theme").textContent = dark ? "Light" : "Dark");
byId("theme").addEventListener("click", () => {
  dark = !dark;
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  nameOtherTheme();
});
nameOtherTheme();

