// Dark unless asked otherwise, since scans are read in dark rooms.
import { store } from "./store";

export const theme = store(localStorage.getItem("theme") === "light" ? "light" : "dark");
document.documentElement.dataset.theme = theme.get();

export function switchTheme(): void {
  theme.set(theme.get() === "dark" ? "light" : "dark");
  localStorage.setItem("theme", (document.documentElement.dataset.theme = theme.get()));
}
