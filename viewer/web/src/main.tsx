import { render } from "preact";
import { App } from "./app/App";
import "./styles/index.css";

addEventListener("DOMContentLoaded", () => {
  const embedded = [...document.querySelectorAll('script[type="application/json"]')].map((script) => ({
    name: "",
    bytes: 0,
    text: async () => script.textContent ?? "",
  }));
  const root = document.getElementById("app") as HTMLElement;
  root.replaceChildren();
  render(<App embedded={embedded} />, root);
});
