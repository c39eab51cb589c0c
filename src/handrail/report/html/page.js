// What every page does.

const byId = (id) => document.getElementById(id);

let dark = matchMedia("(prefers-color-scheme: dark)").matches;
const nameOtherTheme = () => (byId("theme").textContent = dark ? "Light" : "Dark");
byId("theme").addEventListener("click", () => {
  dark = !dark;
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  nameOtherTheme();
});
nameOtherTheme();

