import { render } from "preact";
import { App } from "./app/App";
import { inflate } from "./profile/embedded";
import "./styles/index.css";

addEventListener("DOMContentLoaded", () => {
  const embedded = [...document.querySelectorAll('script[type="application/zlib"]')].map((script) => ({
    name: "",
    read: () => inflate(script.textContent ?? ""),
  }));
  const root = document.getElementById("app") as HTMLElement;
  root.replaceChildren();
  render(<App embedded={embedded} />, root);
});
