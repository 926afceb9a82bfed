//! A scripted model on loopback, which speaks Anthropic's Messages API, OpenAI's Responses API and Google's Gemini API.
//!
//! Replies are queued under a cue (a prompt). A request gets the next reply of the last cue in its user messages.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

/// Stands for the path of Claude Code's plan file in a call's input.
pub const PLAN_FILE: &str = "PLAN_FILE";

#[derive(Clone, Default)]
pub struct Reply {
    text: Option<String>,
    /// Tool names and inputs. A string input is for one of Codex's freeform tools.
    calls: Vec<(String, Value)>,
    tokens: Option<u64>,
    /// An HTTP error status to respond with. Retries get the same status.
    failure: Option<u16>,
    /// The error in the body of that response.
    error: Option<Value>,
    held: bool,
    headers: Vec<(&'static str, String)>,
}

pub fn say(text: &str) -> Reply {
    Reply { text: Some(text.to_owned()), ..Reply::default() }
}

pub fn call(tool: &str, input: Value) -> Reply {
    Reply::default().and(tool, input)
}

pub fn fail(status: u16) -> Reply {
    Reply { failure: Some(status), ..Reply::default() }
}

/// Refuses as OpenAI does when a subscription's usage limit is spent.
pub fn usage_limit(resets_at: i64) -> Reply {
    let error = json!({"type": "usage_limit_reached", "plan_type": "pro", "resets_at": resets_at});
    Reply { error: Some(error), ..fail(429) }
}

impl Reply {
    pub fn and(mut self, tool: &str, input: Value) -> Self {
        self.calls.push((tool.to_owned(), input));
        self
    }

    pub fn using(self, tokens: u64) -> Self {
        Self { tokens: Some(tokens), ..self }
    }

    /// Holds the reply back until [`Model::release`].
    pub fn held(self) -> Self {
        Self { held: true, ..self }
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

#[derive(Default)]
struct Script {
    queues: Vec<VecDeque<Reply>>,
    requests: Vec<Value>,
    last_body: Value,
    holding: usize,
    releases: usize,
}

pub struct Model {
    server: Arc<Server>,
    script: Arc<(Mutex<Script>, Condvar)>,
}

impl Model {
    pub fn start() -> Self {
        let model = Self { server: Arc::new(Server::http("127.0.0.1:0").unwrap()), script: Arc::default() };
        let (server, script) = (Arc::clone(&model.server), Arc::clone(&model.script));
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let script = Arc::clone(&script);
                std::thread::spawn(move || serve(request, &script));
            }
        });
        model
    }

    pub fn address(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// Queues the replies and returns the prompt that triggers them.
    pub fn cue(&self, replies: impl IntoIterator<Item = Reply>) -> String {
        let queues = &mut self.script.0.lock().unwrap().queues;
        queues.push(replies.into_iter().collect());
        format!("Do task-{}.", queues.len() - 1)
    }

    /// Returns the conversation of each request so far, except side requests such as those for titles.
    pub fn requests(&self) -> Vec<Value> {
        self.script.0.lock().unwrap().requests.clone()
    }

    /// Returns all of the last request that [`Self::requests`] has, with its system prompt and its tools.
    pub fn last_body(&self) -> Value {
        self.script.0.lock().unwrap().last_body.clone()
    }

    pub fn has_received(&self, text: &str) -> bool {
        self.requests().iter().any(|request| strings(request).iter().any(|found| found.contains(text)))
    }

    /// Waits for a request that contains this text, and returns the string that contains it.
    #[track_caller]
    pub fn receives(&self, text: &str) -> String {
        super::eventually(&format!("the model to receive {text:?}"), || {
            let requests = self.requests();
            let found = requests.iter().rev().flat_map(strings).find(|found| found.contains(text));
            found.map(str::to_owned).ok_or_else(|| {
                let last = requests
                    .last()
                    .and_then(Value::as_array)
                    .map(|items| &items[items.len().saturating_sub(3)..]);
                let text = json!(last).to_string();
                text[text.ceil_char_boundary(text.len().saturating_sub(1500))..].to_owned()
            })
        })
    }

    #[track_caller]
    pub fn wait_until_holding(&self) {
        super::until("a held reply", || self.script.0.lock().unwrap().holding, |count| *count > 0);
    }

    pub fn release(&self) {
        let mut script = self.script.0.lock().unwrap();
        (script.holding, script.releases) = (0, script.releases + 1);
        self.script.1.notify_all();
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.release();
        self.server.unblock();
    }
}

/// Returns every string in a JSON value, in order.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn serve(mut request: Request, (script, released): &(Mutex<Script>, Condvar)) {
    let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let path = request.url().split('?').next().unwrap_or_default().to_owned();
    let mut script = script.lock().unwrap();
    let reply = match &*path {
        "/v1/messages" | "/v1/responses" => script.reply_to(&body),
        _ if path.ends_with(":streamGenerateContent") => script.reply_to(&body),
        // These are side requests, such as those for summaries.
        _ if path.ends_with(":generateContent") || path.ends_with(":countTokens") => say("A summary."),
        _ => fail(404),
    };
    let (serial, releases) = (script.requests.len(), script.releases);
    script.holding += usize::from(reply.held);
    drop(released.wait_while(script, |script| reply.held && script.releases == releases));
    let (status, kind, text) = match reply.failure {
        Some(status) => {
            let usual = json!({"type": "invalid_request_error", "message": "Out of order"});
            let error = json!({"type": "error", "error": reply.error.as_ref().unwrap_or(&usual)});
            (status, "application/json", error.to_string())
        }
        None if path.ends_with(":streamGenerateContent") => {
            (200, "text/event-stream", format!("data: {}\r\n\r\n", google(&reply)))
        }
        None if path.contains(':') => (200, "application/json", google(&reply).to_string()),
        None => {
            let events = if path == "/v1/messages" {
                anthropic(&reply, serial, &body)
            } else {
                openai(&reply, serial)
            };
            let frame =
                |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
            (200, "text/event-stream", events.iter().map(frame).collect())
        }
    };
    let mut response = Response::from_data(text).with_status_code(status);
    for (name, value) in reply.headers.into_iter().chain([("content-type", kind.to_owned())]) {
        response.add_header(Header::from_bytes(name, value).unwrap());
    }
    // The agent may have closed the connection, for example after Esc.
    let _ = request.respond(response);
}

impl Script {
    fn reply_to(&mut self, body: &Value) -> Reply {
        let conversation = body.get("messages").or(body.get("contents")).unwrap_or(&body["input"]);
        let typed = |message: &Value| match message.get("parts").unwrap_or(&message["content"]) {
            Value::Array(blocks) => blocks
                .iter()
                .filter_map(|block| block.get("text").or(block.get("encrypted_content"))?.as_str())
                .collect(),
            text => text.as_str().unwrap_or_default().to_owned(),
        };
        let from_user = conversation
            .as_array()
            .into_iter()
            .flatten()
            .filter(|item| item["role"] == "user" || item["type"] == "agent_message");
        let said: Vec<String> = from_user.map(typed).collect();
        let wants_title = body["text"]["format"]["schema"]["properties"].get("title").is_some();
        let has_no_tools = body.get("messages").is_some() && body["tools"].get(0).is_none();
        if wants_title || has_no_tools || said.last().is_some_and(|last| last.contains("[SUGGESTION MODE")) {
            return say(r#"{"title": "Scripted"}"#);
        }
        self.requests.push(conversation.clone());
        self.last_body = body.clone();
        let cue = said
            .iter()
            .rev()
            .find_map(|text| text.rsplit_once("Do task-")?.1.split('.').next()?.parse::<usize>().ok());
        let mut reply = match cue.and_then(|cue| self.queues.get_mut(cue)) {
            Some(queue) if queue.front().is_some_and(|reply| reply.failure.is_some()) => queue[0].clone(),
            queue => queue.and_then(VecDeque::pop_front).unwrap_or_else(|| say("Done.")),
        };
        let mut words = strings(conversation).into_iter().flat_map(str::split_whitespace);
        if let Some(path) =
            words.rfind(|word| word.starts_with('/') && word.contains("/plans/") && word.ends_with(".md"))
        {
            for (_, input) in &mut reply.calls {
                *input = serde_json::from_str(&input.to_string().replace(PLAN_FILE, path)).unwrap();
            }
        }
        reply
    }
}

fn anthropic(reply: &Reply, serial: usize, request: &Value) -> Vec<Value> {
    let usage = json!({"input_tokens": reply.tokens.unwrap_or(1000), "output_tokens": 10});
    let message = json!({"id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": request["model"], "content": [], "usage": usage});
    let text = reply
        .text
        .iter()
        .map(|text| (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text})));
    let calls = reply.calls.iter().enumerate().map(|(index, (name, input))| {
        let block =
            json!({"type": "tool_use", "id": format!("toolu_{serial}_{index}"), "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}))
    });
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, (block, delta)) in text.chain(calls).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let reason = if reply.calls.is_empty() { "end_turn" } else { "tool_use" };
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn google(reply: &Reply) -> Value {
    let text = reply.text.iter().map(|text| json!({"text": text}));
    let calls =
        reply.calls.iter().map(|(name, input)| json!({"functionCall": {"name": name, "args": input}}));
    let content = json!({"role": "model", "parts": Value::from_iter(text.chain(calls))});
    let tokens = reply.tokens.unwrap_or(1000);
    json!({
        "candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": tokens, "candidatesTokenCount": 10, "totalTokenCount": tokens + 10},
        "totalTokens": 100,
    })
}

fn openai(reply: &Reply, serial: usize) -> Vec<Value> {
    let id = format!("resp_{serial}");
    let mut events = vec![json!({"type": "response.created", "response": {"id": id}})];
    if let Some(text) = &reply.text {
        let mut item =
            json!({"type": "message", "id": format!("msg_{serial}"), "role": "assistant", "content": []});
        events.push(json!({"type": "response.output_item.added", "item": item}));
        events.push(json!({"type": "response.output_text.delta", "delta": text}));
        item["content"] = json!([{"type": "output_text", "text": text}]);
        events.push(json!({"type": "response.output_item.done", "item": item}));
    }
    for (index, (name, input)) in reply.calls.iter().enumerate() {
        let mut item = match input {
            Value::String(source) => json!({"type": "custom_tool_call", "input": source}),
            arguments => json!({"type": "function_call", "arguments": arguments.to_string()}),
        };
        let (namespace, name) =
            name.split_once('.').map_or((None, &**name), |(space, name)| (Some(space), name));
        (item["name"], item["namespace"]) = (json!(name), json!(namespace));
        item["call_id"] = json!(format!("call_{serial}_{index}"));
        events.push(json!({"type": "response.output_item.done", "item": item}));
    }
    let tokens = reply.tokens.unwrap_or(1000);
    let usage = json!({"input_tokens": tokens, "output_tokens": 0, "total_tokens": tokens});
    events.push(json!({"type": "response.completed", "response": {"id": id, "usage": usage}}));
    events
}
