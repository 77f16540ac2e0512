// Small line drawings, and the buttons that show only one.

import type { VNode } from "preact";

const PATHS = {
  add: "M8 3v10M3 8h10",
  back: "M10 3 5 8l5 5",
  bell: "M4 11V7a4 4 0 0 1 8 0v4l1 1H3zM7 14h2",
  muted: "M4 11V7a4 4 0 0 1 8 0v4l1 1H3zM7 14h2M2 2l12 12",
  branch: "M5 2v12M5 10c0-2 6-1 6-4V4",
  close: "M4 4l8 8M12 4l-8 8",
  down: "M3 6l5 5 5-5",
  up: "M3 10l5-5 5 5",
  find: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5 14 14",
  image: "M2 3h12v10H2zM2 11l4-4 3 3 2-2 3 3",
  mail: "M2 4h12v8H2zM2 4l6 5 6-5",
  more: "M3 8h.5M7.75 8h.5M12.5 8h.5",
  phone: "M5 1.5h6v13H5zM7.5 12.5h1",
  pulse: "M1 8h3l2-5 4 10 2-5h3",
  split: "M2 3h12v10H2zM8 3v10",
  theme: "M8 2a6 6 0 1 0 6 7 5 5 0 0 1-6-7",
  zoom: "M9 3h4v4M13 3 9 7M7 13H3V9M3 13l4-4",
};

export function Icon({ name }: { name: keyof typeof PATHS }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface Props {
  icon: keyof typeof PATHS;
  label: string;
  onClick: () => void;
  pressed?: boolean;
  class?: string;
}

export function IconButton({ icon, label, onClick, pressed, class: more = "" }: Props): VNode {
  return (
    <button
      type="button"
      class={`quiet square ${more}`}
      aria-label={label}
      title={label}
      aria-pressed={pressed}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}
