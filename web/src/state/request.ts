// The result of a request, for a view that shows it.

import { useEffect, useState } from "preact/hooks";
import { reasonOf } from "../net/client";
import type { Session } from "./session";
import { useStore } from "./store";

interface Loaded<T> {
  value: T | null;
  failure: string | null;
}

/** Reads again when `keys` change, after a reconnection, and every `periodMs` while the page is visible. */
export function useRequest<T>(
  session: Session,
  read: () => Promise<T>,
  keys: unknown[],
  periodMs = 0,
): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({ value: null, failure: null });
  const isLinked = useStore(session.client.link) === "open";
  const isVisible = useStore(session.device.isVisible);
  useEffect(() => {
    let isWanted = isLinked && isVisible;
    let timer = 0;
    const load = async (): Promise<void> => {
      const next = await read().then(
        (value) => ({ value, failure: null }),
        (error: unknown) => ({ value: null, failure: reasonOf(error) }),
      );
      if (!isWanted) return;
      setLoaded(next);
      if (periodMs) timer = setTimeout(() => void load(), periodMs);
    };
    if (isWanted) void load();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [isLinked, isVisible, ...keys]);
  return loaded;
}
