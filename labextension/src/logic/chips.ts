export type Pointed = { cell: string; text: string };

/** What a request points at. With `after`, its cells go below that one. */
export interface Pointing {
  pointed: Pointed[];
  after?: string;
}

/** By its place and not its text, which may hold values that the model is not to see. */
export function inWords({ cell, text }: Pointed, source: string): string {
  const at = text ? source.indexOf(text) : -1;
  const [first, last] = [at, at + text.trimEnd().length].map(end => source.slice(0, end).split('\n').length);
  const lines = at < 0 ? '' : first === last ? `line ${first} of ` : `lines ${first} to ${last} of `;
  return `${lines}cell ${cell.slice(0, 8)}`;
}

/** The cells that go with the next request: those selected in the notebook, and those picked with `@`. */
export class Chips {
  private selected: Pointed[] = [];
  private picked: Pointed[] = [];
  private removed = new Set<string>();
  private after: string | undefined;

  constructor(private exists: (cell: string) => boolean) {}

  get pointing(): Pointing {
    const selected = this.selected.filter(({ cell }) => !this.removed.has(cell));
    const picked = this.picked.filter(({ cell }) => !selected.some(other => other.cell === cell));
    const pointed = [...selected, ...picked].filter(({ cell }) => this.exists(cell));
    return { pointed, ...(pointed.some(({ cell }) => cell === this.after) && { after: this.after }) };
  }

  /** A removed chip stays away until the user selects something else. False if nothing is new. */
  select(selected: Pointed[]): boolean {
    if (JSON.stringify(selected) === JSON.stringify(this.selected)) {
      return false;
    }
    this.selected = selected;
    this.removed.clear();
    return true;
  }

  pick(pointed: Pointed): void {
    this.picked = [...this.picked.filter(({ cell }) => cell !== pointed.cell), pointed];
  }

  remove(cell: string): void {
    this.picked = this.picked.filter(pointed => pointed.cell !== cell);
    this.removed.add(cell);
  }

  toggleAfter(cell: string): void {
    this.after = this.after === cell ? undefined : cell;
  }

  /** What was picked goes with one request only. */
  take(): Pointing {
    const { pointing } = this;
    this.picked = [];
    this.after = undefined;
    return pointing;
  }

  giveBack({ pointed, after }: Pointing): void {
    const shown = new Set(this.pointing.pointed.map(({ cell }) => cell));
    pointed.filter(({ cell }) => !shown.has(cell)).forEach(one => this.pick(one));
    this.after ??= after;
  }
}
