// Written by scripts/protocol.py from dsagent_jupyter/ui/panel/protocol.py. Do not edit.

export const PROTOCOL = 2;

export const REVISION = 3;

export const COMM_ID = "dsagent";

export const REQUEST_TYPE = "dsagent_request";

export const SERVE_PANEL = "__import__(\"dsagent_jupyter.ui.magics\", fromlist=[\"_\"]).serve_panel()";

export type Action = "approve" | "edit" | "skip" | "feedback" | "reject";

export type GateKind = "provider" | "plan" | "code" | "error" | "answer" | "change" | "risk" | "rewind" | "overwrite" | "question";

export type Criterion = {
  text: string;
  reason: string;
  cell: string;
  quote: string;
  file: string;
};

export type Stage = {
  title: string;
  description: string;
  status: "pending" | "running" | "approved" | "unapproved" | "skipped";
  verdicts: Array<Verdict>;
  finding: string;
  is_users: boolean;
};

export type Verdict = {
  approved: boolean;
  reason: string;
};

export type Op = "replace" | "insert" | "move" | "delete" | "run" | "file";

export type PlanStep = {
  title: string;
  status: "pending" | "done" | "skipped";
};

export type MarkState = "done" | "unfinished" | "undone";

export type CellLink = {
  cell: string;
  label: string;
};

export type Shown = {
  position: number;
  id: string;
  text: string;
  status: string;
};

export type ShownRequest = {
  position: number;
  id: string;
  text: string;
  status: string;
  kind: "request";
  cell: string | null;
  ask: boolean;
  images: Array<string>;
  about: Array<CellLink>;
};

export type ShownWords = {
  position: number;
  id: string;
  text: string;
  status: string;
  kind: "words" | "answer";
  is_report: boolean;
};

/** A note's status may be `feedback` or `steer` (the user's words), `stale` (cells are), or `thinking`. */
export type ShownLine = {
  position: number;
  id: string;
  text: string;
  status: string;
  kind: "note" | "stage";
};

export type ShownPlan = {
  position: number;
  id: string;
  text: string;
  status: string;
  kind: "plan";
  steps: Array<PlanStep>;
};

export type ShownBoard = {
  position: number;
  id: string;
  text: string;
  status: string;
  kind: "board";
  stages: Array<Stage>;
  criteria: Array<Criterion>;
  plan_verdicts: Array<Verdict>;
};

export type ShownStep = {
  position: number;
  id: string;
  text: string;
  status: string;
  kind: "step";
  title: string;
  cell: string;
  output: string;
  error: string;
  aftermath: string;
  changes: Array<string>;
  findings: Array<string>;
  count: number | null;
  images: Array<string>;
};

/** With the name `scratch`, its text is code that ran and left nothing. */
export type ShownTool = {
  position: number;
  id: string;
  text: string;
  status: string;
  kind: "tool";
  title: string;
  name: string;
  output: string;
};

export type ShownChange = {
  position: number;
  id: string;
  text: string;
  status: string;
  kind: "change";
  op: "replace" | "insert" | "move" | "delete" | "run" | "file";
  title: string;
  cell: string;
  before: string;
  after: string;
};

export type ShownEnd = {
  position: number;
  id: string;
  text: string;
  status: string;
  kind: "end";
  usage: string;
};

export type Entry = ShownRequest | ShownWords | ShownLine | ShownPlan | ShownBoard | ShownStep | ShownTool | ShownChange | ShownEnd;

/** One change under review. An inserted or moved cell goes `below` another, or with "" to the top. That other may be inserted earlier in the same list. For the op `file`, `cell` is a path. */
export type Proposal = {
  op: "replace" | "insert" | "move" | "delete" | "run" | "file";
  cell: string;
  kind: string;
  before: string;
  after: string;
  below: string;
  title: string;
};

/** A `question` is answered by the action `feedback` with the text; `skip` leaves the choice to the model. At a `change`, `approve` takes all `changes` but the `declined` positions, and `skip` takes none. `proof` says whether the notebook gives the same results after them, its verdict first. */
export type Gate = {
  id: string;
  kind: GateKind;
  question: string;
  subject: string;
  first_code: string;
  actions: Array<Action>;
  problem: string;
  options: Array<string>;
  changes: Array<Proposal>;
  proof: Array<string>;
};

export type Provider = {
  name: string;
  model: string;
  has_key: boolean;
};

export type Steer = {
  id: string;
  text: string;
};

/** Asked while the kernel was busy. It leaves this list when it has become part of the entries. */
export type SideQuestion = {
  id: string;
  question: string;
  answer: string;
  is_done: boolean;
};

export type Setup = {
  model: string;
  models: Array<string>;
  providers: Array<Provider>;
  hitl: string;
  problem: string;
  usage: string;
};

export type Activity = {
  text: string;
  share: number | null;
};

export type PanelUpdate = {
  op: "panel";
  session: string;
  reset: boolean;
  entries: Array<ShownRequest | ShownWords | ShownLine | ShownPlan | ShownBoard | ShownStep | ShownTool | ShownChange | ShownEnd>;
  activity: Activity | null;
  streamed: string;
  gate: Gate | null;
  can_undo: boolean;
  can_continue: boolean;
  unheard: Array<Steer>;
  side: Array<SideQuestion>;
  setup: Setup | null;
};

export type ScreenCell = {
  id: string;
  kind: "code" | "markdown" | "raw";
  source: string;
  is_request: boolean;
  tag?: unknown;
  count?: number | null;
  outputs?: Array<unknown>;
};

/** If the notebook lacks it, it goes below `after`, or at the end. `prompt` is what Regenerate asks. */
export type RequestCell = {
  id: string;
  kind: "code" | "markdown";
  source: string;
  after?: string | null;
  mark?: string;
  prompt?: string;
  workflow?: boolean;
};

export type Role = "stage" | "words" | "step" | "answer" | "failed" | "run";

/** It goes below the last of `after` that is still there. Unless it is `fresh`, one that is gone stays gone. A step is `streamed` if its output went straight to the tab that was there, and `edited` if the user changed it at its gate. Each of `cites` is a cell, and a number as that cell printed it. An answer with fields `is_code`. The role `run` is a run of a cell that is there already: only its outputs, count and state are written. */
export type WrittenCell = {
  id: string;
  request: string;
  after: Array<string>;
  role: "stage" | "words" | "step" | "answer" | "failed" | "run";
  source: string;
  running: boolean;
  fresh?: boolean;
  streamed?: boolean;
  edited?: boolean;
  count?: number | null;
  outputs?: Array<unknown>;
  changes?: Array<string>;
  findings?: Array<string>;
  is_code?: boolean;
  attachments?: Record<string, Record<string, string>>;
  cites?: Array<[string, string]>;
};

export type RemovedCell = {
  id: string;
  removed: true;
};

export type Look = {
  op: "ping" | "cells" | "notebook";
};

/** With `plots`, each cell of the reply also has `bundles`: the `data` of its rich outputs. */
export type Read = {
  op: "read";
  ids: Array<string>;
  plots?: boolean;
};

/** `batch` asks whether the cell was sent to run together with others, as by Run All. */
export type AboutCell = {
  op: "reveal" | "batch";
  id: string;
};

/** After a `quiet` one, the cell does not count as edited since it ran. */
export type Edit = {
  op: "edit";
  id: string;
  before: string;
  after: string;
  quiet: boolean;
};

/** Below a cell, or with "" at the top. `saved` is what `delete` replied, to bring that cell back whole. */
export type Insert = {
  op: "insert";
  id: string;
  kind: string;
  source: string;
  below: string;
  saved: Record<string, unknown> | null;
};

export type Move = {
  op: "move";
  id: string;
  below: string;
};

/** Only if it still reads as `before`. The reply has the cell's JSON as `saved`. */
export type Delete = {
  op: "delete";
  id: string;
  before: string;
};

export type Begin = {
  op: "begin";
  request: RequestCell;
  replaces: Array<string>;
};

export type Put = {
  op: "put";
  cell: WrittenCell | RemovedCell;
};

export type Mark = {
  op: "mark";
  id: string;
  state: "done" | "unfinished" | "undone";
};

/** The notebook as it last was on screen, for a page that was reloaded before it had saved. */
export type Restore = {
  op: "restore";
  cells: Array<ScreenCell>;
};

export type NotebookOp = Look | Read | AboutCell | Edit | Insert | Move | Delete | Begin | Put | Mark | Restore;

export type Answer = {
  op: "answer";
  call: string;
  answer: unknown;
  problem: string;
};

/** The kernel has our package, and can say which cells are stale. */
export type Loaded = {
  op: "loaded";
};

/** Each tab that shows this Jupyter session, or with "" any, replies with its Signature. */
export type Who = {
  op: "who";
  session: string;
};

export type FromKernel = PanelUpdate | Answer | Loaded | Who | Look | Read | AboutCell | Edit | Insert | Move | Delete | Begin | Put | Mark | Restore;

/** Which notebook a message is from. For a request's cell: all of its `turn_cells`, of which it `replaces` those that the user has not edited. */
export type Signature = {
  protocol: number;
  revision: number;
  notebook: string;
  path: string;
  session: string;
  replaces: Array<string>;
  turn_cells: Array<string>;
  again: boolean;
  is_copy: boolean;
};

export type Staleness = {
  reasons: Record<string, string>;
  to_run: Array<string>;
};

export type Variable = {
  name: string;
  summary: string;
};

export type Memory = {
  id: number;
  day: string;
  text: string;
  is_fact: boolean;
};

export type Conversation = {
  id: string;
  title: string;
  path: string;
  updated: number;
  current: boolean;
};
