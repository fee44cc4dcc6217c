import { useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";
import { baseName } from "../model/code";
import { buildModel, type Model } from "../model/model";
import { momentOf } from "../model/series";
import { ProfileError } from "../profile/fields";
import { readProfile } from "../profile/read";
import type { Profile } from "../profile/schema";
import { unpack } from "../profile/unpack";
import { ProfileLabel } from "../views/Changes";
import { useTheme } from "./theme";
import { Workspace } from "./Workspace";

export interface Source {
  name: string;
  read: () => Promise<ArrayBuffer>;
}

interface Progress {
  step: string;
  done: number;
}

type Report = (progress: Progress) => void;

function announce(report: Report, step: string, done: number): Promise<unknown> {
  report({ step, done });
  // Lets the browser draw the bar. A hidden tab has no frames, hence the timer.
  return new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(resolve));
    setTimeout(resolve, 50);
  });
}

async function readAll(sources: Source[], report: Report): Promise<Profile[]> {
  const profiles: Profile[] = [];
  for (const [index, { name, read }] of sources.entries()) {
    await announce(report, `Reading ${name || "the profile"}`, 0.1 + (0.4 * index) / sources.length);
    try {
      profiles.push(readProfile(await read(), name));
    } catch (error) {
      throw new ProfileError(`${name && `${name}: `}${(error as Error).message}`);
    }
  }
  return profiles;
}

/** Dropped files come in any order, and a baseline may well be recorded last. */
function BaselineChoice({ pair, onChoose }: { pair: Profile[]; onChoose: (profiles: Profile[]) => void }) {
  return (
    <div class="splash">
      <h1>Which is the old one?</h1>
      <p class="muted">The other is compared with it.</p>
      {pair.map((profile, index) => (
        <button type="button" key={index} class="baseline" onClick={() => onChoose([profile, pair[1 - index]])}>
          <ProfileLabel profile={profile} />
        </button>
      ))}
    </div>
  );
}

interface Props {
  embedded: Source[];
  /** Whether the embedded profiles are an old and a new one, and not a series. */
  isDiff: boolean;
  figure: string;
}

export function App({ embedded, isDiff, figure }: Props) {
  const [theme, toggleTheme] = useTheme();
  const [model, setModel] = useState<Model | null>(null);
  const [unordered, setUnordered] = useState<Profile[] | null>(null);
  const [progress, setProgress] = useState<Progress | null>(null);
  const [problem, setProblem] = useState("");
  const [crash, forgetCrash] = useErrorBoundary((error) => console.error(error));

  const attempt = async (work: () => Promise<void>) => {
    setUnordered(null);
    try {
      await work();
      setProblem("");
      forgetCrash();
    } catch (error) {
      setProblem((error as Error).message);
    }
    setProgress(null);
  };
  const display = async (profiles: Profile[], asDiff: boolean) => {
    await announce(setProgress, "Merging stacks", 0.5);
    if (!asDiff) profiles.sort((a, b) => momentOf(a) - momentOf(b));
    const merged = buildModel(profiles, asDiff ? "diff" : profiles.length > 1 ? "series" : "single");
    await announce(setProgress, "Adding up", 0.9);
    const program = profiles.at(-1)?.processes[0]?.command[0];
    document.title = program ? `${baseName(program)} · tracelens` : "tracelens";
    setModel(merged);
  };
  const compare = (profiles: Profile[]) => attempt(() => display(profiles, true));
  const openFiles = (files?: FileList | null) => {
    if (!files?.length) return;
    const sources = [...files].map((file) => ({ name: file.name, read: () => unpack(file) }));
    attempt(async () => {
      const profiles = await readAll(sources, setProgress);
      // What the fragment selects belongs to another profile.
      if (location.hash) history.pushState(null, "", "#");
      if (profiles.length === 2) setUnordered(profiles);
      else await display(profiles, false);
    });
  };
  useLayoutEffect(() => {
    if (embedded.length > 0) attempt(async () => display(await readAll(embedded, setProgress), isDiff));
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
  if (unordered) return <BaselineChoice pair={unordered} onChoose={compare} />;
  if (model && !problem && !crash) {
    const swap = () => compare([...model.profiles].reverse());
    return <Workspace opened={model} figure={figure} theme={theme} onTheme={toggleTheme} onSwap={swap} />;
  }
  return (
    <div class="splash">
      <h1>tracelens</h1>
      {(problem || crash) && <p role="alert">{problem || `The page cannot show this profile: ${crash}`}</p>}
      <label class="drop">
        <strong>Drop a profile here, or choose one</strong>
        <span class="muted">Two are compared, and more are a series. They stay on this computer.</span>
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
