/** What the kernel and the extension say to each other. The kernel's side is in dsagent_jupyter/ui. */

import type { IOutput } from '@jupyterlab/nbformat';

export const PROTOCOL = 2;
export const COMM_ID = 'dsagent';
export const REQUEST_TYPE = 'dsagent_request';
export const SERVE_PANEL = '__import__("dsagent_jupyter.ui.magics", fromlist=["_"]).serve_panel()';

export interface PlanStep {
  title: string;
  status: 'pending' | 'done' | 'skipped';
}

export interface Verdict {
  approved: boolean;
  reason: string;
}

export interface Stage {
  title: string;
  description: string;
  status: 'pending' | 'running' | 'approved' | 'unapproved' | 'skipped';
  verdicts: Verdict[];
}

/** It is met if it has a `cell` or a `file` as evidence. */
export interface Criterion {
  text: string;
  reason: string;
  cell: string;
  quote: string;
  file: string;
}

export interface Entry {
  position: number;
  id: string;
  kind:
    'request' | 'words' | 'note' | 'plan' | 'step' | 'tool' | 'change' | 'answer' | 'end' | 'board' | 'stage';
  text: string;
  status: string;
  cell?: string | null;
  images?: string[];
  steps?: PlanStep[];
  stages?: Stage[];
  criteria?: Criterion[];
  plan_verdicts?: Verdict[];
  is_report?: boolean;
  output?: string;
  error?: string;
  aftermath?: string;
  changes?: string[];
  count?: number | null;
  before?: string;
  after?: string;
  usage?: string;
}

export type Action = 'approve' | 'edit' | 'skip' | 'feedback' | 'reject';

export interface Gate {
  id: string;
  kind: 'provider' | 'plan' | 'code' | 'error' | 'answer' | 'change' | 'risk';
  question: string;
  subject: string;
  first_code: string;
  actions: Action[];
  problem: string;
}

export interface Setup {
  model: string;
  models: string[];
  hitl: string;
  problem: string;
  usage: string;
}

export interface PanelUpdate {
  op: 'panel';
  session: string;
  reset?: boolean;
  entries: Entry[];
  activity: { text: string; share?: number | null } | null;
  streamed: string;
  gate: Gate | null;
  can_undo: boolean;
  setup?: Setup;
}

export interface RequestCell {
  id: string;
  kind: 'code' | 'markdown';
  source: string;
  after: string | null;
  mark: string | null;
  prompt: string | null;
  workflow: boolean;
}

/** A cell, and a number as that cell printed it. */
export type Citation = [string, string];

export interface WrittenCell {
  id: string;
  request: string;
  /** The turn's earlier cells; it goes below the last of them that is still there. */
  after: string[];
  role: 'stage' | 'step' | 'answer' | 'failed';
  source: string;
  running: boolean;
  /** False once it has been sent before: if it is gone by then, the user deleted it. */
  fresh?: boolean;
  /** Its output went straight to the cell of the tab that was there. */
  streamed?: boolean;
  count?: number | null;
  outputs?: IOutput[];
  changes?: string[];
  cites?: Citation[];
}

export type NotebookOp =
  | { op: 'ping' }
  | { op: 'cells' }
  | { op: 'read'; ids: string[] }
  | { op: 'edit'; id: string; before: string; after: string }
  | { op: 'begin'; request: RequestCell; replaces: string[] }
  | { op: 'put'; cell: WrittenCell | { id: string; removed: true } }
  | { op: 'reveal'; id: string };

export interface Answer {
  op: 'answer';
  call: string;
  answer: unknown;
  problem: string;
}

export type FromKernel = { protocol: number; to?: string; reply_to?: string } & (
  PanelUpdate | Answer | NotebookOp
);

export interface Variable {
  name: string;
  summary: string;
}

export interface Memory {
  id: number;
  day: string;
  text: string;
  is_fact: boolean;
}

export interface Conversation {
  id: string;
  title: string;
  path: string;
  updated: number;
  current: boolean;
}
