import { useLayoutEffect, useState } from "preact/hooks";

const KEY = "tracelens-theme";

/** A browser may refuse storage, as it does in a sandboxed frame. The choice then lasts until the page is closed. */
function withStorage<Result>(use: (storage: Storage) => Result): Result | null {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

/** The system's theme, unless the user has switched to the other one. */
export function useTheme(): [theme: string, toggle: () => void] {
  const [system] = useState(() => matchMedia("(prefers-color-scheme: dark)"));
  const [systemIsDark, setSystemIsDark] = useState(system.matches);
  const [chosen, setChosen] = useState(() => withStorage((storage) => storage.getItem(KEY)));
  useLayoutEffect(() => {
    system.onchange = (event) => setSystemIsDark(event.matches);
  }, []);
  const usual = systemIsDark ? "dark" : "light";
  const theme = chosen ?? usual;
  // During the render, as canvases read their colours in theirs.
  document.documentElement.dataset.theme = theme;
  const toggle = () => {
    const other = theme === "dark" ? "light" : "dark";
    withStorage((storage) => (other === usual ? storage.removeItem(KEY) : storage.setItem(KEY, other)));
    setChosen(other === usual ? null : other);
  };
  return [theme, toggle];
}
