// The replies of openapi.yaml that the console reads, and the libraries that index.html loads.

/// <reference types="codemirror/addon/comment/comment" />
/// <reference types="codemirror/addon/display/placeholder" />
/// <reference types="codemirror/addon/edit/matchbrackets" />
/// <reference types="codemirror/addon/hint/show-hint" />
/// <reference types="codemirror/addon/runmode/runmode" />

declare const Chart: typeof import("chart.js").Chart;

/** Numbers that keep their digits. TypeScript's own declarations lack them. */
interface JSON {
  rawJSON?(text: string): object;
  isRawJSON?(value: unknown): boolean;
}

interface Config {
  "weir-version": string;
  "read-only": boolean;
  "has-kafka"?: boolean;
  variables?: string[];
}

/** What each page is given. The signal aborts when the user leaves it. */
interface PageContext {
  config: Config;
  signal: AbortSignal;
  /** The parts of the address after the page's name. */
  path: string[];
}

interface Problem {
  message: string;
  hint?: string;
  line?: number;
  column?: number;
}

interface Column {
  name: string;
  type: string;
}

type Row = Record<string, unknown>;
type Health = "healthy" | "warning" | "failing" | "inactive";

interface Job {
  jid: string;
  name: string;
  state: string;
  health: Health;
  version: number;
  duration: number;
  "end-time": number;
  problem?: string | null;
  remedy?: string | null;
  metrics?: {
    records_per_second?: number;
    rows_written_per_second?: number;
    records_read?: number;
    rows_written?: number;
    lag?: number;
    event_time_delay_ms?: number | null;
    memory_bytes?: number;
    workers?: number;
    restarts?: number;
  };
}

interface Operator {
  id: number;
  name: string;
  table?: string;
  inputs: number[];
  description: string;
  rows_in?: number;
  rows_out?: number;
  bytes_in?: number;
  bytes_out?: number;
  busy_ms?: number;
  blocked_ms?: number;
  state_entries?: number;
  state_bytes?: number;
  dead_letters?: number;
  late_rows?: number;
  lookup_hits?: number;
  lookup_misses?: number;
  lookup_requests?: number;
  lookup_ms?: number;
  top_key?: { key: string; share: number };
}

interface Split {
  table: string;
  name: string;
  unit: string;
  position: number;
  lag: number;
  watermark: number | null;
  idle: boolean;
}

interface Reject {
  time: number;
  kind: "dead_letter" | "late_row" | "poison";
  reason: string;
  source?: string;
  split?: string;
  offset?: number;
  operator?: string;
  field?: string;
  record?: string;
}

interface Diagnosis {
  kind: string;
  problem: string;
  remedy: string;
  operator?: number;
}

interface Checkpoint {
  id: number;
  time: number;
  duration_ms: number;
  bytes: number;
}

interface JobReport {
  time: number;
  start_time: number;
  workers: number;
  progress?: number | null;
  parse_failures?: number;
  dead_letters?: number;
  late_rows?: number;
  state_bytes?: number;
  memory_limit_bytes?: number;
  checkpoints: { completed: number; resumed_from?: number | null; history: Checkpoint[] };
  operators: Operator[];
  splits: Split[];
  rejects: Reject[];
  diagnoses: Diagnosis[];
}

type JobHistory = { time: number[] } & Record<string, (number | null)[] | undefined>;

/** A tab of a job's page. It is updated with each poll while it shows. */
interface JobPanel {
  element: HTMLElement;
  update(job: Job, report: JobReport): void | Promise<void>;
}

interface Relation {
  name: string;
  kind: "table" | "view";
  columns: Column[];
}

interface Validation {
  valid: boolean;
  problems: Problem[];
  explanation?: string;
  tables: Relation[];
}

interface Name {
  name: string;
  help?: string;
  choices?: string[];
  options?: Name[];
}

interface Reference {
  functions: Name[];
  settings: Name[];
  connectors: Name[];
  formats: Name[];
}

interface PreviewPart {
  columns?: Column[];
  op?: "+I" | "-U" | "+U" | "-D";
  row?: Row;
  end?: "finished" | "limit" | "time" | "failed";
  problem?: Problem;
}

interface Topic {
  name: string;
  partitions: number;
}

interface TopicRecord {
  partition: number;
  offset: number;
  timestamp: number | null;
  key: string | null;
  value: string | null;
  is_cut?: boolean;
}

interface TopicRecords {
  records: TopicRecord[];
  scanned: number;
  cursor: string;
  at_end: boolean;
}

interface ParsingJob {
  sql: string;
  columns: Column[];
  results: { row?: Row; reason?: string }[];
}
