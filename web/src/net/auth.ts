// Who this browser is: trades the link's one-time code for a token, keeps it, and notices its end.

import type { ErrorBody, SignIn, SignedIn } from "../protocol";
import { readSaved, save } from "../state/saved";
import { Store } from "../state/store";

const TOKEN_KEY = "troupe.token";

export interface Credentials {
  token: string;
  /** It came from a link just now, not from storage. */
  fresh: boolean;
}

type AuthState =
  | { kind: "signing-in" }
  | { kind: "signed-out"; reason: string | null }
  | { kind: "signed-in"; credentials: Credentials };

/** Enough for a person to tell their devices apart. */
function describeBrowser(): string {
  const first = (names: string[]): string | undefined =>
    names.find((name) => navigator.userAgent.includes(name));
  const browser = first(["Firefox", "Edg", "Chrome", "Safari"])?.replace("Edg", "Edge") ?? "A browser";
  return [browser, first(["iPhone", "iPad", "Android", "Windows", "Mac", "Linux"])]
    .filter(Boolean)
    .join(" on ");
}

export class Auth {
  readonly state = new Store<AuthState>({ kind: "signing-in" });

  start(): void {
    addEventListener("hashchange", () => void this.redeemLink());
    addEventListener("storage", (event) => {
      if (event.key === TOKEN_KEY && this.state.value.kind === "signed-out") this.useSavedToken(null);
    });
    void this.redeemLink();
  }

  /** A browser is not told why a WebSocket was refused, so this asks over HTTP whether the token holds. */
  async verify({ token }: Credentials): Promise<void> {
    const headers = { Authorization: `Bearer ${token}` };
    const response = await fetch("/api/v1/server", { headers }).catch(() => null);
    const state = this.state.value;
    if (response?.status !== 401 || state.kind !== "signed-in" || state.credentials.token !== token) return;
    // Another tab may have saved a newer token.
    if (readSaved("localStorage", TOKEN_KEY) === token) save("localStorage", TOKEN_KEY, "");
    this.useSavedToken("The server no longer knows this browser.");
  }

  private async redeemLink(): Promise<void> {
    const code = new URLSearchParams(location.hash.slice(1)).get("code");
    let refusal: string | null = null;
    if (code !== null) {
      history.replaceState(null, "", location.pathname + location.search);
      refusal = await this.signIn({ code, label: describeBrowser() }).catch(
        () => "The server did not answer.",
      );
    }
    if (this.state.value.kind !== "signed-in") this.useSavedToken(refusal);
  }

  /** Returns why it was refused, or null. */
  private async signIn(request: SignIn): Promise<string | null> {
    const response = await fetch("/api/v1/signin", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(request),
    });
    if (response.status === 401) return "That link has been used already, or has expired.";
    if (!response.ok) return ((await response.json()) as ErrorBody).error.message;
    const { token } = (await response.json()) as SignedIn;
    save("localStorage", TOKEN_KEY, token);
    this.state.set({ kind: "signed-in", credentials: { token, fresh: true } });
    return null;
  }

  private useSavedToken(reasonIfNone: string | null): void {
    const token = readSaved("localStorage", TOKEN_KEY);
    if (token) this.state.set({ kind: "signed-in", credentials: { token, fresh: false } });
    else this.state.set({ kind: "signed-out", reason: reasonIfNone });
  }
}
