// The user's language and theme. Both default to the browser's settings.

/**
 * @param {string} name
 * @returns {string | null} null if the preference is not stored
 */
function loadPreference(name) {
  try {
    return localStorage.getItem(`weir.${name}`);
  } catch {
    return null; // localStorage is unavailable, for example in a mail client's viewer
  }
}

export const language = (loadPreference("language") ?? navigator.language).startsWith("zh") ? "zh-CN" : "en";

/** For English, the browser's regional variant, which determines the order of date fields. */
export const locale = language === "en" && navigator.language.startsWith("en") ? navigator.language : language;

export const darkSchemeQuery = matchMedia("(prefers-color-scheme: dark)");

export function applyPreferences() {
  document.documentElement.lang = language;
  document.documentElement.style.colorScheme = loadPreference("theme") ?? "";
}

export function toggleLanguage() {
  localStorage.setItem("weir.language", language === "en" ? "zh-CN" : "en");
  location.reload();
}

export function toggleTheme() {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : darkSchemeQuery.matches;
  style.colorScheme = isDark ? "light" : "dark";
  dispatchEvent(new Event("themechange"));
  localStorage.setItem("weir.theme", style.colorScheme);
}
