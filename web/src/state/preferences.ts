// What a person chooses for this browser.

import { savedChoice } from "./saved";
import { Store } from "./store";

export class Preferences {
  readonly theme = savedChoice("localStorage", "troupe.theme", ["system", "light", "dark"]);
  readonly alerts = savedChoice("localStorage", "troupe.alerts", ["on", "muted"]);
  /** Terminals keep a copy of their rows for a screen reader, which slows them. */
  readonly reader = savedChoice("localStorage", "troupe.reader", ["off", "on"]);
  /** The theme in force. It is set once the style sheet has it. */
  readonly isDark = new Store(false);

  constructor() {
    const system = matchMedia("(prefers-color-scheme: dark)");
    const apply = (): void => {
      const isDark = this.theme.value === "system" ? system.matches : this.theme.value === "dark";
      document.documentElement.dataset.theme = isDark ? "dark" : "light";
      this.isDark.set(isDark);
    };
    system.addEventListener("change", apply);
    this.theme.watch(apply);
    // Muting one window mutes the others.
    addEventListener("storage", ({ key, newValue }) => {
      if (key === "troupe.alerts") this.alerts.set(newValue === "muted" ? "muted" : "on");
    });
  }
}
