import { useLayoutEffect, useState } from "preact/hooks";

/** A value that components follow. */
export function store<Value>(value: Value) {
  const listeners = new Set<() => void>();
  return {
    get: () => value,
    set(next: Value) {
      value = next;
      listeners.forEach((listener) => listener());
    },
    use(): Value {
      const [, show] = useState(() => value);
      useLayoutEffect(() => {
        const listener = () => show(() => value);
        listeners.add(listener);
        listener();
        return () => void listeners.delete(listener);
      }, []);
      return value;
    },
  };
}
