// The page follows the system's light or dark, until the reader presses the button.

const THEME_KEY = "conformance-theme";

/** A browser may refuse storage to a page in a mail or a sandboxed frame. */
function storedTheme(theme) {
  try {
    if (theme) localStorage.setItem(THEME_KEY, theme);
    return localStorage.getItem(THEME_KEY);
  } catch {
    return theme;
  }
}

export function mountThemeButton() {
  const button = document.getElementById("theme");
  const apply = (theme) => {
    document.documentElement.style.colorScheme = theme ?? "";
    const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    button.textContent = isDark ? "Light" : "Dark";
  };
  button.addEventListener("click", () => apply(storedTheme(button.textContent.toLowerCase())));
  apply(storedTheme());
  button.hidden = false;
}
