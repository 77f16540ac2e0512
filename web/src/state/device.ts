// What the page knows of where it is shown.

import { Store } from "./store";

/** While this matches, the root has `data-phone`, which the style sheets follow. */
const PHONE = "(max-width: 720px), (pointer: coarse) and (max-height: 500px)";

export class Device {
  readonly isPhone = new Store(false);
  readonly isVisible = new Store(true);

  constructor(until: AbortSignal) {
    const phone = matchMedia(PHONE);
    const look = (): void => {
      document.documentElement.toggleAttribute("data-phone", phone.matches);
      this.isPhone.set(phone.matches);
      this.isVisible.set(document.visibilityState === "visible");
    };
    phone.addEventListener("change", look, { signal: until });
    document.addEventListener("visibilitychange", look, { signal: until });
    look();
  }
}
