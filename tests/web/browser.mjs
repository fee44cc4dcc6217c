// Starts the system's Chromium, or its Firefox if TEST_BROWSER is `firefox`. CHROMIUM and FIREFOX name other programs.
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";

/** Loads one of the page's packages. */
export const fromPackages = createRequire(new URL("../../viewer/web/", import.meta.url));
export const IS_FIREFOX = process.env.TEST_BROWSER === "firefox";

const onPath = (script) => execFileSync("sh", ["-c", script]).toString().trim();

/** Playwright lifts Chromium's limit on changes of the address, which a quick run of many tests would reach. */
export function launch({ limitsAddressChanges = false } = {}) {
  const { chromium, firefox } = fromPackages("playwright-core");
  if (IS_FIREFOX) {
    const executablePath = process.env.FIREFOX ?? onPath("command -v firefox-esr || command -v firefox");
    // This channel speaks WebDriver BiDi, so it needs no patched browser.
    return firefox.launch({ channel: "moz-firefox", executablePath });
  }
  const executablePath = process.env.CHROMIUM ?? onPath("command -v chromium");
  const ignoreDefaultArgs = limitsAddressChanges ? ["--disable-ipc-flooding-protection"] : [];
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"], ignoreDefaultArgs });
}
