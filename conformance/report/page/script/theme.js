// The page follows the system's light or dark, until the reader presses the button.

export function mountThemeButton() {
  const button = document.getElementById("theme");
  let isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const name = () => {
    button.textContent = isDark ? "Light" : "Dark";
  };
  button.addEventListener("click", () => {
    isDark = !isDark;
    document.documentElement.style.colorScheme = isDark ? "dark" : "light";
    name();
  });
  name();
  button.hidden = false;
}
