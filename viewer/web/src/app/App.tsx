import { useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";
import { baseName } from "../model/code";
import { buildModel, type Model } from "../model/model";
import { ProfileError } from "../profile/fields";
import { readProfile } from "../profile/read";
import type { Profile } from "../profile/schema";
import { Workspace } from "./Workspace";

export interface Source {
  name: string;
  read: () => Promise<ArrayBuffer>;
}

interface Progress {
  step: string;
  done: number;
}

const endOf = ({ processes }: Profile) => processes.reduce((latest, { end_ns }) => Math.max(latest, end_ns), 0);

async function load(sources: Source[], report: (progress: Progress) => void): Promise<Model> {
  if (sources.length > 2) throw new ProfileError("Open one profile, or two to compare them.");
  const show = (step: string, done: number) => {
    report({ step, done });
    // Lets the browser draw the bar. A hidden tab has no frames, hence the timer.
    return new Promise((resolve) => {
      requestAnimationFrame(() => setTimeout(resolve));
      setTimeout(resolve, 50);
    });
  };
  const profiles: Profile[] = [];
  for (const [index, { name, read }] of sources.entries()) {
    await show(`Reading ${name || "the profile"}`, 0.1 + (0.4 * index) / sources.length);
    try {
      profiles.push(readProfile(await read()));
    } catch (error) {
      throw new ProfileError(`${name && `${name}: `}${(error as Error).message}`);
    }
  }
  // Dropped files come in any order, and the earlier one is the old one. Snapshots of a run share its start.
  if (sources[0].name) profiles.sort((a, b) => a.start_unix_ms - b.start_unix_ms || endOf(a) - endOf(b));
  await show("Merging stacks", 0.5);
  const model = buildModel(profiles);
  await show("Adding up", 0.9);
  return model;
}

function useTheme(): [string, () => void] {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const [dark, setDark] = useState(system.matches);
  useLayoutEffect(() => {
    system.onchange = (event) => setDark(event.matches);
  }, []);
  const theme = dark ? "dark" : "light";
  // During the render, as canvases read their colours in theirs.
  document.documentElement.dataset.theme = theme;
  return [theme, () => setDark(!dark)];
}

export function App({ embedded }: { embedded: Source[] }) {
  const [theme, toggleTheme] = useTheme();
  const [model, setModel] = useState<Model | null>(null);
  const [progress, setProgress] = useState<Progress | null>(null);
  const [problem, setProblem] = useState("");
  const [crash, forgetCrash] = useErrorBoundary((error) => console.error(error));

  const open = async (sources: Source[]) => {
    if (sources.length === 0) return;
    try {
      const loaded = await load(sources, setProgress);
      // What the fragment selects belongs to the profile that is replaced.
      if (model) history.pushState(null, "", "#");
      const program = loaded.profiles.at(-1)?.processes[0]?.command[0];
      document.title = program ? `${baseName(program)} · tracelens` : "tracelens";
      setModel(loaded);
      setProblem("");
      forgetCrash();
    } catch (error) {
      setProblem((error as Error).message);
    }
    setProgress(null);
  };
  const openFiles = (files?: FileList | null) =>
    open([...(files ?? [])].map((file) => ({ name: file.name, read: () => file.arrayBuffer() })));
  useLayoutEffect(() => {
    open(embedded);
  }, []);
  document.ondragover = (event) => event.preventDefault();
  document.ondrop = (event) => {
    event.preventDefault();
    openFiles(event.dataTransfer?.files);
  };

  if (progress) {
    return (
      <div class="splash">
        <progress value={progress.done} />
        <p class="muted">{progress.step}</p>
      </div>
    );
  }
  if (model && !problem && !crash) return <Workspace model={model} theme={theme} onTheme={toggleTheme} />;
  return (
    <div class="splash">
      <h1>tracelens</h1>
      {(problem || crash) && <p role="alert">{problem || `The page cannot show this profile: ${crash}`}</p>}
      <label class="drop">
        <strong>Drop a profile here, or choose one</strong>
        <span class="muted">Two profiles are compared. They stay on this computer.</span>
        <input type="file" multiple onChange={(event) => openFiles(event.currentTarget.files)} />
      </label>
      {model && problem ? (
        <button type="button" onClick={() => setProblem("")}>
          Back to the open profile
        </button>
      ) : (
        <p class="muted">
          Record one with <span class="code">tracelens run -- ./app</span>
        </p>
      )}
    </div>
  );
}
