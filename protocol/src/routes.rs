//! The HTTP routes that stand for one command each.

/// Hands another macro each path, and for each of its methods the status of a success and the command.
/// A field after the command is the part of its result that is sent. The busiest come first.
#[macro_export]
macro_rules! for_each_route {
    ($callback:ident) => {
        $callback! {
            "/api/v1/actors/{address}/messages" => POST 202 SendMessage;
            "/api/v1/messages/{request_id}" => GET 200 GetMessage, DELETE 200 CancelMessage;
            "/api/v1/server" => GET 200 GetServer;

            "/api/v1/blocks" => GET 200 ListBlocks, POST 201 OpenBlock;
            "/api/v1/blocks/{blockid}" => GET 200 GetBlock, PATCH 200 UpdateBlock, DELETE 200 CloseBlock;
            "/api/v1/blocks/{blockid}/diff" => GET 200 ReadDiff;
            "/api/v1/blocks/{blockid}/explain" => GET 200 ExplainBlock;
            "/api/v1/blocks/{blockid}/drawer" => POST 200 OpenDrawer;
            "/api/v1/blocks/{blockid}/release" => POST 200 ReleaseLease;
            "/api/v1/blocks/{blockid}/input" => POST 200 SendInput;
            "/api/v1/blocks/{blockid}/interrupt" => POST 200 InterruptBlock;
            "/api/v1/blocks/{blockid}/resync" => POST 200 ResyncBlock;
            "/api/v1/blocks/{blockid}/screen" => GET 200 ReadScreen;
            "/api/v1/blocks/{blockid}/transcript" => GET 200 ReadTranscript;
            "/api/v1/blocks/{blockid}/wait" => GET 200 WaitBlock;
            "/api/v1/closed" => GET 200 ListClosed;
            "/api/v1/closed/{target}" => GET 200 ReadClosed, DELETE 200 ForgetClosed;

            "/api/v1/tabs" => GET 200 ListTabs, POST 201 OpenTab;
            "/api/v1/tabs/{tab}" => GET 200 GetTab, PATCH 200 UpdateTab, DELETE 200 CloseTab;

            "/api/v1/messages" => GET 200 ListMessages;
            "/api/v1/messages/{request_id}/forward" => POST 200 ForwardAnswer;
            "/api/v1/messages/{request_id}/reply" => POST 202 ReplyTo;
            "/api/v1/broadcast" => POST 202 Broadcast;
            "/api/v1/inbox" => GET 200 CollectMessages;
            "/api/v1/agents" => GET 200 ListAgents, POST 201 Register;
            "/api/v1/agents/{target}" => DELETE 200 Unregister;
            "/api/v1/supervisor-decision" => POST 200 Supervise;
            "/api/v1/fleet" => GET 200 GetFleet;
            "/api/v1/audit" => GET 200 ListAudit;

            "/api/v1/widgets" => GET 200 ListWidgets, POST 200 SaveWidget;
            "/api/v1/widgets/{name}" => DELETE 200 RemoveWidget;
            "/api/v1/widgets/{name}/open" => POST 201 OpenWidget;

            "/api/v1/attention" => GET 200 ListCalls.attention, POST 201 OpenCall;
            "/api/v1/attention/{key}" => GET 200 GetCall, DELETE 200 CancelCall;
            "/api/v1/attention/{key}/answer" => POST 200 AnswerCall;

            "/admin/actors" => GET 200 ListActors;
            "/admin/actors/{address}/crash" => POST 200 CrashActor;
            "/admin/actors/{address}/restart" => POST 200 RestartActor;
        }
    };
}
