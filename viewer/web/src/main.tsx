import { render } from "preact";
import { App } from "./app/App";
import { inflate } from "./profile/unpack";
import "./styles/index.css";

addEventListener("DOMContentLoaded", () => {
  // A page that lacks its last element is cut off, and has said so.
  const end = document.getElementById("end");
  if (!end) return;
  const embedded = [...document.querySelectorAll('script[type="application/zlib"]')].map((script) => ({
    name: "",
    read: () => inflate(script.textContent ?? ""),
  }));
  // The holders are a view, not a figure.
  if (end.dataset.figure === "holders" && !location.hash) history.replaceState(null, "", "#view=holders");
  const root = document.getElementById("app") as HTMLElement;
  root.replaceChildren();
  render(<App embedded={embedded} isDiff={"diff" in end.dataset} figure={end.dataset.figure ?? ""} />, root);
});
