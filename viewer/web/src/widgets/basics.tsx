import type { ComponentChildren } from "preact";
import { useSession } from "../app/session";
import type { Change } from "../app/state";
import type { Func, Module } from "../model/code";
import type { Unit } from "../model/metrics";
import { format, formatChange, formatExact, formatShare } from "./format";

export function Amount({ value, unit, change }: { value: number; unit: Unit; change?: boolean }) {
  const trend = change && value !== 0 && (value > 0 ? "grew" : "shrank");
  return (
    <data value={value} title={formatExact(value, unit)} class={trend || (value === 0 ? "zero" : undefined)}>
      {change ? formatChange(value, unit) : format(value, unit)}
    </data>
  );
}

/** An amount with its exact value beside it, to read or copy. */
export function ExactAmount(props: { value: number; unit: Unit; change?: boolean }) {
  const exact = formatExact(props.value, props.unit);
  const isRounded = props.unit !== "count" && Math.abs(props.value) >= 1000;
  return (
    <>
      <Amount {...props} /> {isRounded && <span class="exact">{exact}</span>}
    </>
  );
}

export function Figures({ items }: { items: [label: string, figure: ComponentChildren][] }) {
  return (
    <dl class="figures">
      {items.map(([label, figure]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{figure}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Share({ part, whole }: { part: number; whole: number }) {
  return (
    <span class="share" style={{ "--share": `${whole ? (100 * part) / whole : 0}%` }}>
      {formatShare(part, whole)}
    </span>
  );
}

export function Link({ to, children, ...rest }: { to: Change; children: ComponentChildren; class?: string }) {
  return (
    <a href={useSession().href(to)} {...rest}>
      {children}
    </a>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Swatch({ color }: { color: string }) {
  return <i class="swatch" style={{ background: `var(--${color})` }} />;
}

/** The name of the colour that code is drawn in. */
export function hueOf({ origin, managed }: Func | Module): string {
  if (!managed) return origin;
  return origin === "application" ? "managed" : "managed-library";
}

export function FuncName({ func }: { func: Func }) {
  return (
    <span class="code" title={func.name}>
      <Swatch color={hueOf(func)} />
      {func.shortName}
    </span>
  );
}

export function Card({
  title,
  more,
  children,
}: {
  title: string;
  more?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="muted">{more}</span>
      </header>
      {children}
    </section>
  );
}

export interface Part {
  label: string;
  bytes: number;
  color: string;
}

/** One bar cut into parts, with its legend. */
export function SplitBar({ parts }: { parts: Part[] }) {
  const whole = parts.reduce((total, part) => total + part.bytes, 0);
  return (
    <>
      <div class="split">
        {parts.map(
          ({ label, bytes, color }) =>
            bytes > 0 && <i key={label} title={label} style={{ flexGrow: bytes, background: `var(--${color})` }} />,
        )}
      </div>
      <ul class="parts">
        {parts.map(({ label, bytes, color }) => (
          <li key={label}>
            <span>
              <Swatch color={color} />
              {label}
            </span>
            <Amount value={bytes} unit="bytes" />
            <span class="muted">{formatShare(bytes, whole)}</span>
          </li>
        ))}
      </ul>
    </>
  );
}
