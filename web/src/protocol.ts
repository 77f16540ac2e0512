// Generated from protocol/ by `UPDATE_TYPES=1 cargo test -p troupe-protocol`. Do not edit.

export const SUBPROTOCOL = "troupe";
export const TOKEN_SUBPROTOCOL_PREFIX = "troupe.token.";

export type ActorInfo = { address: string, kind: string, state: ActorState, restarts: number, 
/**
 * Messages waiting.
 */
mailbox: number, 
/**
 * How many may wait before senders are refused.
 */
capacity: number, handled: number, last_panic: string | null, children: Array<ActorInfo>, };

export type ActorState = "running" | "stuck" | "restarting" | "failed" | "stopped";

/**
 * Keeps an image with the block, and gives its path. A message shows it with the line `[image: PATH]`.
 */
export type AddImage = { blockid: string, data64: string, };

/**
 * Something that takes messages from agents.
 */
export type Addressee = { block_id: BlockId, 
/**
 * What it is shown as. A rename changes this.
 */
name: Name | null, 
/**
 * The name that it registered, or else was opened with. Messages reach it by this too.
 */
stable_name: Name | null, uid: Name | null, 
/**
 * A provider's name, `inbox` or `terminal`.
 */
kind: string, state: BlockState, tab_id: TabId | null, cwd: string | null, registered_at: number, last_seen: number, 
/**
 * Changes with each registration, and each restart that is asked for.
 */
registration_nonce: number, 
/**
 * Only for one on another node of the fleet.
 */
node?: Name, };

/**
 * `agent.send`, addressed by block.
 */
export type AgentInput = { blockid: string, message: string, request_id?: RequestId, };

/**
 * The first answer wins. `key` may be a unique prefix.
 */
export type AnswerCall = { key: string, answer: string, };

export type ApiError = { code: ErrorCode, 
/**
 * The cause, and the remedy where there is one.
 */
message: string, candidates?: Array<Candidate>, };

/**
 * A text frame from an attached client.
 */
export type AttachControl = { "resize": TermSize } | { "ack": number } | { "takeover": Record<symbol, never> } | { "repaint": Record<symbol, never> } | { "close": Record<symbol, never> };

/**
 * A text frame to an attached client.
 */
export type AttachNotice = { "resize": TermSize } | { "exit": { code: number | null, } } | { "lease": { held: boolean, } } | { "skipped": { to: number, } } | { "closed": Record<symbol, never> } | { "error": ApiError };

export type AuditKind = "delivery" | "register" | "unregister" | "eviction" | "decision";

export type AuditRow = { 
/**
 * Grows by one with each row.
 */
seq: number, timestamp: number, event_kind: AuditKind, target_agent: string, block_id: BlockId | null, source_agent: string | null, trust: Trust | null, success: boolean, 
/**
 * One word for what happened.
 */
outcome: string, reason: string | null, request_id: RequestId | null, 
/**
 * The start of the text's SHA-256.
 */
message_hash: string | null, message_length: number | null, 
/**
 * The block that took the identity over.
 */
evicted_by: BlockId | null, };

export type Block = { blockid: BlockId, address: string, name: Name | null, meta: Record<string, unknown>, state: BlockState, status: ControllerStatus, tabid: TabId | null, 
/**
 * The agent whose shell drawer this is.
 */
drawer_of: BlockId | null, created_ms: number, 
/**
 * Only in a listing that asked for them, and for a block that has processes.
 */
stats?: BlockStats, 
/**
 * Only for one on another node of the fleet.
 */
node?: Name, };

/**
 * A terminal or an agent.
 */
export type BlockId = string;

export type BlockState = "starting" | "idle" | "working" | "blocked" | "limited" | "asleep" | "exited" | "unknown";

/**
 * What a block's processes use, all together.
 */
export type BlockStats = { blockid: BlockId, 
/**
 * 100 is one whole core.
 */
cpu_percent: number, 
/**
 * Resident memory. Pages that processes share are counted for each.
 */
memory_bytes: number, processes: number, };

/**
 * Sends to every agent that has not exited, or those of a tab, except the sender.
 */
export type Broadcast = { tab?: string, message: string, 
/**
 * Each copy's id is this, a colon, and the start of its target's id.
 */
request_id?: RequestId, priority?: Priority, tier?: Tier, };

/**
 * What a broadcast did for one target: either of `receipt` and `error`.
 */
export type Broadcasted = { to: string, receipt: Receipt | null, error: ApiError | null, };

export type Browser = { id: string, 
/**
 * What it called itself.
 */
label: string, read_only: boolean, signed_in_ms: number, };

export type Call = { key: CallKey, block_id: BlockId | null, kind: CallKind, 
/**
 * At most 200 characters.
 */
text: string, 
/**
 * The whole of it, where `text` is not.
 */
detail: string | null, options: Array<CallOption>, 
/**
 * For a `browser` call.
 */
url: string | null, 
/**
 * It is a dialog in its block's terminal. Unless it has options, it is answered only there.
 */
in_terminal: boolean, 
/**
 * When it times out.
 */
expires_ms: number | null, 
/**
 * The windows that should alert. Empty means all of them.
 */
window_ids: Array<string>, since_ms: number, active: boolean, 
/**
 * Set once `active` is false.
 */
outcome?: Outcome, 
/**
 * Only for one on another node of the fleet.
 */
node?: Name, 
/**
 * Any answer but `deny` is a password, which only its asker is given, once.
 */
is_secret: boolean, };

/**
 * A call to action.
 */
export type CallKey = string;

export type CallKind = "permission" | "question" | "consent" | "browser" | "widget";

export type CallList = { 
/**
 * Oldest first.
 */
attention: Array<Call>, };

export type CallOption = { 
/**
 * What to send as the answer.
 */
id: string, label: string, };

/**
 * For its asker, or the operator.
 */
export type CancelCall = { key: string, };

/**
 * Only while it is held, or waits for the person.
 */
export type CancelMessage = { request_id: RequestId, };

/**
 * One of the blocks that an ambiguous target could mean.
 */
export type Candidate = { blockid: BlockId, name: Name | null, state: BlockState, };

/**
 * Answers once the block's processes are gone.
 */
export type CloseBlock = { blockid: string, 
/**
 * Keep nothing of its text.
 */
forget?: boolean, };

/**
 * Closes its blocks, under one grace, and then the tab.
 */
export type CloseTab = { tab: string, };

export type Closed = { blockid: BlockId, outcome: StopOutcome, 
/**
 * Where its worktree is, and why that was not removed.
 */
kept?: string, };

/**
 * A block that has closed, and whose text is kept.
 */
export type ClosedBlock = { blockid: BlockId, name: Name | null, meta: Record<string, unknown>, closed_ms: number, };

/**
 * The caller's messages, or for the operator an inbox's. Each comes again until it is acknowledged.
 */
export type CollectMessages = { target?: string, 
/**
 * Acknowledges the messages up to this `seq`.
 */
after?: number, 
/**
 * Seconds to wait if there are none.
 */
wait?: number, 
/**
 * At most this many. 0 only acknowledges.
 */
limit?: number, };

export type Collected = { 
/**
 * Given as `after`, it acknowledges this message and those before it.
 */
seq: number, request_id: RequestId, from: Sender, trust: Trust, priority: Priority, tier: Tier, sent_ms: number, reply_to: RequestId | null, 
/**
 * Its sender waits for `message.reply`.
 */
wants_answer: boolean, 
/**
 * It was handed out before, and not acknowledged.
 */
repeat: boolean, 
/**
 * As it was sent.
 */
message: string, 
/**
 * As an agent should read it: cleaned, and inside its marker.
 */
text: string, };

/**
 * How a block's program is run.
 */
export type Controller = "shell" | "cmd" | "persistent" | "subprocess" | "app-server" | "acp";

/**
 * What a block's process is doing.
 */
export type ControllerStatus = { blockid: BlockId, 
/**
 * Grows with every change, also across restarts of the server.
 */
version: number, state: BlockState, shellprocstatus: ProcStatus, shellprocpid: number | null, 
/**
 * 128 plus the signal's number after a signal. Null until the exit, or if nobody saw it.
 */
shellprocexitcode: number | null, shellprocsignal: number | null, 
/**
 * The program that was started.
 */
shellprocname: string | null, spawn_ts_ms: number | null, termsize: TermSize | null, 
/**
 * While an agent holds a terminal's input: when that ends, unless it types again.
 */
agent_lock_until_ms: number | null, is_agent_pane: boolean, 
/**
 * The provider whose own interface is in a terminal's foreground.
 */
tui: string | null, turn_active: boolean, 
/**
 * A turn or its program has ended since a page last showed it.
 */
is_unseen: boolean, 
/**
 * An agent's, over all of its turns.
 */
usage: Usage | null, 
/**
 * Why the block is in this state, where that is not obvious.
 */
reason: string | null, };

/**
 * A fault drill: a real panic inside the actor's handler. Answers once the panic is counted.
 */
export type CrashActor = { address: string, };

export type CreateSignInLink = { read_only?: boolean, 
/**
 * The address by which the browser reaches the server, if not its own.
 */
url?: string, };

/**
 * What has changed in an agent's directory since it was opened, as a patch.
 */
export type Diff = { text: string, };

/**
 * The result of a command that has nothing to report.
 */
export type Done = Record<string, never>;

export type Entry = { 
/**
 * Its place in the transcript. It grows, but not by one.
 */
position: number, ts_ms: number, } & ({ "type": "user", request_id: RequestId, from: Sender, text: string, } | { "type": "text", text: string, } | { "type": "thinking", text: string, } | { "type": "tool_call", id: string, name: string, input: JsonValue, } | { "type": "tool_result", id: string, output: string, is_error: boolean, } | { "type": "permission", key: CallKey, text: string, answer: string | null, } | { "type": "plan", steps: Array<PlanStep>, } | { "type": "usage" } & Usage | { "type": "system", text: string, raw?: JsonValue, } | { "type": "install" } & Install | { "type": "result" } & TurnResult);

/**
 * The body of every HTTP response that is not a success.
 */
export type ErrorBody = { error: ApiError, };

/**
 * What went wrong, for programs. Each code has one HTTP status.
 */
export type ErrorCode = "invalid" | "unauthorized" | "forbidden" | "not_found" | "method_not_allowed" | "ambiguous" | "conflict" | "already_exited" | "leased" | "too_large" | "unsupported" | "busy" | "internal" | "unavailable";

/**
 * An event as `/ws` sends it.
 */
export type EventFrame = { 
/**
 * Grows by one with each event, and jumps when the server restarts.
 */
seq: number, scopes: Array<string>, } & ({ "event": "block.changed", "data": Block } | { "event": "block.closed", "data": Closed } | { "event": "agent.tracked-blocks", "data": { blockid: BlockId, tracked: boolean, } } | { "event": "blockstats", "data": BlockStats } | { "event": "tab.changed", "data": Tab } | { "event": "tab.closed", "data": { tabid: TabId, } } | { "event": "controllerstatus", "data": ControllerStatus } | { "event": "userattention", "data": Call } | { "event": "message", "data": Pending } | { "event": "message.hold", "data": { block_id: BlockId, reason: string | null, } } | { "event": "agent-message-accepted", "data": { block_id: BlockId, message_id: RequestId, } } | { "event": "transcript.entry", "data": { blockid: BlockId, entry: Entry, } } | { "event": "transcript.delta", "data": { blockid: BlockId, text: string, number: number, } } | { "event": "gap", "data": { reason: string, } });

export type Evidence = { source: string, says: string, 
/**
 * The state comes from this one.
 */
decides: boolean, };

export type ExplainBlock = { blockid: string, };

/**
 * Why a block is in its state.
 */
export type Explanation = { state: BlockState, reason: string | null, 
/**
 * What each source says, the strongest first.
 */
evidence: Array<Evidence>, };

export type Fleet = { 
/**
 * This server's name, and the public key that it signs with.
 */
node: Name, key: string, is_connected: boolean, 
/**
 * The last thing that went wrong, since it last connected.
 */
trouble: string | null, others: Array<FleetNode>, 
/**
 * Those of the other nodes that are up.
 */
calls: Array<Call>, };

export type FleetNode = { name: Name, key: string, is_up: boolean, 
/**
 * As they were when it was last heard of.
 */
agents: Array<Addressee>, };

export type ForgetClosed = { target: string, };

/**
 * Drops a node that is down, with its agents and the key that it showed.
 */
export type ForgetNode = { node: Name, };

/**
 * Its sender stops waiting, and is sent the answer as a message. If it has ended, nothing is sent.
 */
export type ForwardAnswer = { request_id: RequestId, };

export type GetBlock = { blockid: string, };

/**
 * With `wait`, answers once the call has ended.
 */
export type GetCall = { key: string, wait?: boolean, };

/**
 * Null if this server is in none.
 */
export type GetFleet = Record<symbol, never>;

/**
 * With `wait`, answers once the message has reached that state or can go no further.
 */
export type GetMessage = { request_id: RequestId, wait?: MessageState, };

export type GetServer = Record<symbol, never>;

export type GetTab = { tab: string, };

/**
 * What an agent's hook reports.
 */
export type Hook = { "event": "began" } | { "event": "asks" } | { "event": "ended", prompt: string | null, answer: string | null, } | { "event": "failed", error: string, };

export type Inbox = { 
/**
 * Oldest first.
 */
messages: Array<Collected>, 
/**
 * For an agent: the next message reaches it as a prompt, once it stops waiting here.
 */
has_prompt: boolean, };

/**
 * The pull of an image, or the install of an agent's CLI. It comes twice under one id.
 */
export type Install = { install_id: string, 
/**
 * The image or the package.
 */
name: string, state: InstallState, seconds: number | null, error: string | null, };

export type InstallState = "installing" | "installed" | "failed";

/**
 * Ends an agent's turn, or sends Ctrl-C to a terminal with no agent in it.
 */
export type InterruptBlock = { blockid: string, };

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]: JsonValue } | null;

/**
 * One character, or a name such as `Enter`, `Up` or `F5`, after any of `C-`, `M-` and `S-`.
 */
export type Key = string;

export type Layout = { "block": BlockId } | { "row": Array<Share> } | { "column": Array<Share> };

export type ListActors = Record<symbol, never>;

/**
 * Oldest first.
 */
export type ListAgents = Record<symbol, never>;

/**
 * Newest first.
 */
export type ListAudit = { 
/**
 * The name of the source or the target, or the start of the target's id.
 */
agent?: string, kind?: AuditKind, request_id?: RequestId, success?: boolean, since_ms?: number, 
/**
 * Only rows whose `seq` is lower.
 */
before?: number, limit?: number, };

/**
 * Oldest first. With `stats`, it may take a tenth of a second to measure them.
 */
export type ListBlocks = { stats?: boolean, tab?: string, 
/**
 * Also the agents of other nodes.
 */
fleet?: boolean, };

/**
 * Oldest first.
 */
export type ListBrowsers = Record<symbol, never>;

export type ListCalls = Record<symbol, never>;

/**
 * The closed blocks whose text is still kept, newest first.
 */
export type ListClosed = Record<symbol, never>;

/**
 * The messages that have not ended, oldest first. An agent sees those to it and from it.
 */
export type ListMessages = { target?: string, 
/**
 * Also those of the last this many deliveries, even if they have ended.
 */
recent?: number, };

export type ListPlaces = Record<symbol, never>;

export type ListProviders = Record<symbol, never>;

/**
 * Oldest first.
 */
export type ListTabs = Record<symbol, never>;

/**
 * The blocks that have a controller.
 */
export type ListTracked = Record<symbol, never>;

export type ListWidgets = Record<symbol, never>;

/**
 * A message only ever moves down this list.
 */
export type MessageState = "held" | "delivered" | "accepted" | "answered" | "failed" | "expired" | "cancelled";

/**
 * What people and agents call a block or a tab. Letter case does not matter when it is looked up.
 */
export type Name = string;

/**
 * Opens a terminal or an agent.
 */
export type OpenBlock = { name?: Name, meta: Record<string, unknown>, termsize?: TermSize, 
/**
 * The caller's environment. Without it the block gets the calling agent's, or the login shell's. It is never returned.
 */
env?: { [key in string]: string }, 
/**
 * A tab's name or id. A new name makes a new tab.
 */
tab?: string, };

/**
 * Puts something to the person.
 */
export type OpenCall = { text: string, 
/**
 * `browser` if there is a `url`, `widget` if there is a `widget`, and else `question`.
 */
kind?: CallKind, 
/**
 * For a question.
 */
options?: Array<string>, url?: string, widget?: Widget, 
/**
 * Seconds after which it ends unanswered.
 */
timeout?: number, 
/**
 * Cancel it once nobody waits for it with `attention.get`, as when the asker has died.
 */
while_awaited?: boolean, 
/**
 * For a `consent`: it asks for a password.
 */
secret?: boolean, };

/**
 * An agent's shell drawer, which is opened or started again if need be.
 */
export type OpenDrawer = { blockid: string, };

export type OpenTab = { name?: Name, };

/**
 * Opens a block with the widget's meta.
 */
export type OpenWidget = { name: Name, tab?: string, };

export type Outcome = { "end": "answered", answer: string, } | { "end": "cancelled" } | { "end": "timed_out" };

/**
 * The parameters of `window.show`, by which a page says that it is open and what it shows.
 */
export type PageWindow = { window_id: Name, block_ids: Array<BlockId>, };

/**
 * A message as it is listed, without its answer.
 */
export type Pending = { to: string, priority: Priority, tier: Tier, trust: Trust, 
/**
 * Its first 200 characters.
 */
text: string, 
/**
 * It is held for a reason of its own, which `message.hold` events about its target do not change.
 */
set_aside: boolean, 
/**
 * Only for one to another node of the fleet.
 */
node?: Name, request_id: RequestId, state: MessageState, 
/**
 * Null for a message to the person.
 */
block_id: BlockId | null, from: Sender, sent_ms: number, 
/**
 * Why it is held, or why it ended with no answer.
 */
reason?: string, 
/**
 * The final text of the turn that took it.
 */
answer?: string, };

export type Picture = { media_type: string, data64: string, };

/**
 * Where a block works now.
 */
export type Place = { blockid: BlockId, 
/**
 * With `~` for the user's home.
 */
cwd: string, branch: string | null, };

export type PlanStep = { text: string, is_done: boolean, is_current: boolean, };

export type Priority = "low" | "normal" | "high" | "urgent";

export type ProcStatus = "init" | "running" | "done";

export type ProviderInfo = { name: string, 
/**
 * Its command is on the login shell's PATH.
 */
is_installed: boolean, has_tui: boolean, install: string | null, caution: string | null, };

/**
 * A name means the last block that had it.
 */
export type ReadClosed = { target: string, };

/**
 * What has changed in an agent's directory or worktree since it was opened.
 */
export type ReadDiff = { blockid: string, };

export type ReadImage = { blockid: string, path: string, };

/**
 * A terminal's screen, or its last `lines` lines with history, or an agent's transcript.
 */
export type ReadScreen = { blockid: string, lines?: number, 
/**
 * Keep a terminal's colours and styles.
 */
ansi?: boolean, };

/**
 * The newest entries, or those above `before`.
 */
export type ReadTranscript = { blockid: string, before?: number, limit?: number, };

export type Receipt = { request_id: RequestId, state: MessageState, 
/**
 * Null for a message to the person.
 */
block_id: BlockId | null, from: Sender, sent_ms: number, 
/**
 * Why it is held, or why it ended with no answer.
 */
reason?: string, 
/**
 * The final text of the turn that took it.
 */
answer?: string, };

/**
 * Gives a block another name and a UID. Without `blockid`, makes an inbox for an outside program.
 */
export type Register = { name: Name, uid?: Name, blockid?: string, };

export type Registered = { 
/**
 * For an outside program: it collects and sends with this. It is shown only here.
 */
token: string | null, block_id: BlockId, 
/**
 * What it is shown as. A rename changes this.
 */
name: Name | null, 
/**
 * The name that it registered, or else was opened with. Messages reach it by this too.
 */
stable_name: Name | null, uid: Name | null, 
/**
 * A provider's name, `inbox` or `terminal`.
 */
kind: string, state: BlockState, tab_id: TabId | null, cwd: string | null, registered_at: number, last_seen: number, 
/**
 * Changes with each registration, and each restart that is asked for.
 */
registration_nonce: number, 
/**
 * Only for one on another node of the fleet.
 */
node?: Name, };

/**
 * Ends the lease on a terminal's input: the agent gives it back, or the person takes over.
 */
export type ReleaseLease = { blockid: string, };

export type RemoveWidget = { name: Name, };

/**
 * Answers a message whose sender waits, and gives its receipt. Otherwise sends that sender a new one.
 */
export type ReplyTo = { request_id: RequestId, message: string, 
/**
 * The `request_id` of the new message.
 */
reply_id?: RequestId, };

/**
 * What a hook of the agent in the caller's terminal has to say.
 */
export type ReportHook = { hook: Hook, session?: string, };

/**
 * A message. The sender may choose it, so that a retry is harmless.
 */
export type RequestId = string;

/**
 * The reply on `/ws` to `{"id", "method", "params"}`.
 */
export type ResponseFrame = { id: JsonValue, result: JsonValue, } | { id: JsonValue, error: ApiError, };

/**
 * Answers once the actor runs again.
 */
export type RestartActor = { address: string, };

/**
 * Replaces the server with the binary now at its path. Blocks keep running.
 */
export type RestartServer = Record<symbol, never>;

/**
 * Makes sure that a block's program runs.
 */
export type ResyncBlock = { blockid: string, 
/**
 * Replace it even if it is running.
 */
forcerestart?: boolean, 
/**
 * Run it again if it has exited, which is the default. False makes that `already_exited`.
 */
respawn_if_done?: boolean, rtopts?: RuntimeOptions, };

/**
 * Its token dies, and its sockets are closed. `id` may be a unique prefix.
 */
export type RevokeBrowser = { id: string, };

export type RuntimeOptions = { 
/**
 * The size at which to start a terminal.
 */
termsize: TermSize, };

/**
 * Replaces any of that name. An agent proposes one with `attention.open` instead.
 */
export type SaveWidget = { widget: Widget, };

/**
 * A terminal's screen or an agent's transcript, as text.
 */
export type ScreenText = { text: string, 
/**
 * Null for an agent.
 */
termsize: TermSize | null, };

/**
 * Raw input for a terminal: a new size, then `inputdata64`, `text` and `keys`, then a signal.
 */
export type SendInput = { blockid: string, inputdata64?: string, text?: string, keys?: Array<Key>, signame?: string, termsize?: TermSize, 
/**
 * Puts inputs that may overtake each other back in order. One client numbers them, from 0.
 */
seq?: number, };

/**
 * Stores a message and answers once it is on disk.
 */
export type SendMessage = { address: string, message: string, request_id?: RequestId, priority?: Priority, tier?: Tier, 
/**
 * Wait for a turn that takes no other message, so that the answer is to this one alone.
 */
own_turn?: boolean, 
/**
 * A name for a script that holds the operator's token. A block can give only its own.
 */
source_agent?: Name, 
/**
 * For a message to `attention`: answers to offer, or a link to visit.
 */
options?: Array<string>, url?: string, };

/**
 * Who sent a message. The token decides this; the request cannot.
 */
export type Sender = { "kind": "operator" } | { "kind": "block", blockid: BlockId, name: Name | null, in_container?: boolean, } | { "kind": "declared", name: Name, } | { "kind": "system" } | { "kind": "remote", node: Name, blockid: BlockId | null, name: Name | null, 
/**
 * That node's key signed it.
 */
is_proved: boolean, in_container?: boolean, };

export type ServerStatus = { version: string, url: string, pid: number, keeper_pid: number, started_ms: number, 
/**
 * The caller, if it is a signed-in browser.
 */
browser: Browser | null, };

export type Share = { 
/**
 * Its size, relative to its siblings'.
 */
weight: number, layout: Layout, };

/**
 * The body of `POST /api/v1/signin`, the one request that needs no token.
 */
export type SignIn = { code: string, 
/**
 * For the list of browsers.
 */
label: string | null, };

export type SignInLink = { 
/**
 * The page, with a one-time code in its fragment: `#code=…`.
 */
url: string, expires_ms: number, };

export type SignedIn = { token: string, };

/**
 * How a block's processes went when they were told to.
 */
export type StopOutcome = "not_running" | "exited" | "killed";

/**
 * Stops every block, and then the server.
 */
export type StopServer = Record<symbol, never>;

/**
 * The parameters of `eventsub` and `eventunsub`.
 */
export type Subscription = { event: string, 
/**
 * Split on `:`. `*` matches one part and `**` the rest. None means all.
 */
scopes?: Array<string>, allscopes?: boolean, };

/**
 * A nudge sends a fixed note, and gives its receipt. `reason` goes only to the audit log.
 */
export type Supervise = { target_agent: string, action: Supervision, reason?: string, request_id?: RequestId, };

/**
 * What a supervisor decides about an agent that has stopped.
 */
export type Supervision = "nudge" | "decline";

export type Tab = { tabid: TabId, name: Name, 
/**
 * Holds each of the tab's blocks once. Null while it has none.
 */
layout: Layout | null, created_ms: number, };

/**
 * A tab.
 */
export type TabId = string;

export type TermSize = { rows: number, cols: number, };

/**
 * How much care the sender asks the receiver to take.
 */
export type Tier = "info" | "coord" | "sensitive";

export type TrackedBlocks = { block_ids: Array<BlockId>, };

export type TranscriptPage = { 
/**
 * Oldest first.
 */
entries: Array<Entry>, 
/**
 * Pass this as `before` for the page above. Null at the top.
 */
before: number | null, 
/**
 * The text that is streaming in and has no entry yet, and the `number` of its last delta.
 */
streaming: string, streamed: number, };

/**
 * How far a sender's name is proved.
 */
export type Trust = "host-verified" | "container-verified" | "self-declared" | "fleet-verified" | "network-claimed";

/**
 * The end of a turn.
 */
export type TurnResult = { status: TurnStatus, is_error: boolean, 
/**
 * `success` or `error_during_execution`, as Claude Code says it.
 */
subtype: string, 
/**
 * The final answer, or the last words of a turn that did not complete.
 */
text: string, 
/**
 * All of the turn's text, up to 256 KiB.
 */
output: string, error: string | null, duration_ms: number, session_id: string | null, 
/**
 * The earlier conversation was not found, so this turn began a new one.
 */
resume_rejected: boolean, usage: Usage, 
/**
 * Null for a turn that the agent or troupe began.
 */
began_by: Sender | null, 
/**
 * The messages that it answers.
 */
request_ids: Array<RequestId>, };

export type TurnStatus = "completed" | "failed" | "aborted" | "timeout";

/**
 * With `nonce`, only if that registration is still the current one. An inbox is closed.
 */
export type Unregister = { target: string, nonce?: number, };

/**
 * What `block.wait` waits for.
 */
export type Until = "idle" | "blocked" | "exit";

/**
 * Renames a block or merges into its meta, where null removes a key. Meta applies at the next start.
 */
export type UpdateBlock = { blockid: string, name?: Name, meta?: Record<string, unknown>, 
/**
 * The tab to move it to; empty for none.
 */
tab?: string, };

/**
 * A new layout must hold all of the tab's blocks. Any other block in it moves to this tab.
 */
export type UpdateTab = { tab: string, name?: Name, layout?: Layout, };

/**
 * No token is in two of these counts.
 */
export type Usage = { input_tokens: number, output_tokens: number, cached_read_tokens: number, cached_write_tokens: number, 
/**
 * Null where the agent reports none.
 */
cost_usd: number | null, };

/**
 * Waits for a state, or for a line that matches a regular expression.
 */
export type WaitBlock = { blockid: string, until?: Until, match?: string, };

export type Waited = { 
/**
 * The line that a pattern matched.
 */
matched?: string, blockid: BlockId, address: string, name: Name | null, meta: Record<string, unknown>, state: BlockState, status: ControllerStatus, tabid: TabId | null, 
/**
 * The agent whose shell drawer this is.
 */
drawer_of: BlockId | null, created_ms: number, 
/**
 * Only in a listing that asked for them, and for a block that has processes.
 */
stats?: BlockStats, 
/**
 * Only for one on another node of the fleet.
 */
node?: Name, };

/**
 * A saved launcher.
 */
export type Widget = { name: Name, meta: Record<string, unknown>, };

export type Methods = {
  "block.open": { params: OpenBlock, result: Block },
  "block.list": { params: ListBlocks, result: Array<Block> },
  "block.get": { params: GetBlock, result: Block },
  "block.update": { params: UpdateBlock, result: Block },
  "block.places": { params: ListPlaces, result: Array<Place> },
  "block.image.add": { params: AddImage, result: string },
  "block.image.get": { params: ReadImage, result: Picture },
  "provider.list": { params: ListProviders, result: Array<ProviderInfo> },
  "agent.tracked-blocks": { params: ListTracked, result: TrackedBlocks },
  "block.drawer": { params: OpenDrawer, result: Block },
  "block.release": { params: ReleaseLease, result: Done },
  "block.close": { params: CloseBlock, result: Closed },
  "closed.list": { params: ListClosed, result: Array<ClosedBlock> },
  "closed.read": { params: ReadClosed, result: ScreenText },
  "closed.forget": { params: ForgetClosed, result: Done },
  "block.wait": { params: WaitBlock, result: Waited },
  "block.screen": { params: ReadScreen, result: ScreenText },
  "block.transcript": { params: ReadTranscript, result: TranscriptPage },
  "block.diff": { params: ReadDiff, result: Diff },
  "block.explain": { params: ExplainBlock, result: Explanation },
  "block.hook": { params: ReportHook, result: Done },
  "block.interrupt": { params: InterruptBlock, result: Done },
  "controllerinput": { params: SendInput, result: Done },
  "controllerresync": { params: ResyncBlock, result: Block },
  "tab.open": { params: OpenTab, result: Tab },
  "tab.list": { params: ListTabs, result: Array<Tab> },
  "tab.get": { params: GetTab, result: Tab },
  "tab.update": { params: UpdateTab, result: Tab },
  "tab.close": { params: CloseTab, result: Array<Closed> },
  "agent.send": { params: SendMessage, result: Receipt },
  "agentinput": { params: AgentInput, result: Receipt },
  "message.get": { params: GetMessage, result: Receipt },
  "message.broadcast": { params: Broadcast, result: Array<Broadcasted> },
  "message.reply": { params: ReplyTo, result: Receipt },
  "message.list": { params: ListMessages, result: Array<Pending> },
  "message.cancel": { params: CancelMessage, result: Receipt },
  "message.forward": { params: ForwardAnswer, result: Receipt },
  "message.collect": { params: CollectMessages, result: Inbox },
  "agent.register": { params: Register, result: Registered },
  "agent.unregister": { params: Unregister, result: Done },
  "agent.list": { params: ListAgents, result: Array<Addressee> },
  "supervisor.decide": { params: Supervise, result: Receipt | null },
  "audit.list": { params: ListAudit, result: Array<AuditRow> },
  "fleet.get": { params: GetFleet, result: Fleet | null },
  "fleet.forget": { params: ForgetNode, result: Done },
  "widget.list": { params: ListWidgets, result: Array<Widget> },
  "widget.save": { params: SaveWidget, result: Done },
  "widget.remove": { params: RemoveWidget, result: Done },
  "widget.open": { params: OpenWidget, result: Block },
  "notify.attention": { params: ListCalls, result: CallList },
  "attention.open": { params: OpenCall, result: Call },
  "attention.get": { params: GetCall, result: Call },
  "attention.answer": { params: AnswerCall, result: Call },
  "attention.cancel": { params: CancelCall, result: Call },
  "admin.actors": { params: ListActors, result: ActorInfo },
  "admin.restart": { params: RestartActor, result: ActorInfo },
  "admin.crash": { params: CrashActor, result: ActorInfo },
  "admin.signin": { params: CreateSignInLink, result: SignInLink },
  "browser.list": { params: ListBrowsers, result: Array<Browser> },
  "browser.revoke": { params: RevokeBrowser, result: Done },
  "server.status": { params: GetServer, result: ServerStatus },
  "server.restart": { params: RestartServer, result: Done },
  "server.stop": { params: StopServer, result: Done },
};
