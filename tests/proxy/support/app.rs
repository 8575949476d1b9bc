//! The app behind the proxy: it records each request, then does as it was told.

use std::collections::VecDeque;
use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use super::listener::Listener;
use super::port::Port;
use super::wait::eventually;
use super::wire::Message;

#[derive(Clone)]
pub enum Reply {
    Answer {
        status: u16,
        headers: String,
        body: Vec<u8>,
    },
    /// Writes these bytes and closes the connection.
    Raw(&'static str),
}

impl Reply {
    /// Closes the connection after reading the request.
    pub const HANG_UP: Self = Self::Raw("");

    pub fn status(status: u16) -> Self {
        Self::Answer {
            status,
            headers: String::new(),
            body: Vec::new(),
        }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        if let Self::Answer { headers, .. } = &mut self {
            headers.push_str(&format!("{name}: {value}\r\n"));
        }
        self
    }

    pub fn body(mut self, bytes: impl AsRef<[u8]>) -> Self {
        if let Self::Answer { body, .. } = &mut self {
            *body = bytes.as_ref().to_vec();
        }
        self
    }
}

type Handler = Arc<dyn Fn(&Message) -> Reply + Send + Sync>;
type Filter = Box<dyn Fn(&Message) -> bool + Send>;

#[derive(Default)]
struct Script {
    requests: Vec<Message>,
    next: VecDeque<Reply>,
    handler: Option<Handler>,
    held: Option<Filter>,
}

#[derive(Default)]
struct Shared {
    script: Mutex<Script>,
    released: Condvar,
}

/// Answers 200 until told otherwise.
pub struct App {
    listener: Mutex<Option<Listener>>,
    shared: Arc<Shared>,
    pub port: Port,
}

impl App {
    pub fn start() -> Self {
        let app = Self {
            listener: Mutex::default(),
            shared: Arc::default(),
            port: Port::reserve(),
        };
        app.restart();
        app
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.port)
    }

    /// Closes every connection and refuses new ones. The port and the record stay.
    pub fn stop(&self) {
        self.listener.lock().take();
    }

    pub fn restart(&self) {
        self.stop();
        let shared = self.shared.clone();
        let listener = Listener::start(self.port.address, move |stream| shared.serve(stream));
        *self.listener.lock() = Some(listener);
    }

    /// Queues the reply to one request. Queued replies come before `always` and `answer_with`.
    pub fn next(&self, reply: Reply) {
        self.shared.script.lock().next.push_back(reply);
    }

    pub fn always(&self, reply: Reply) {
        self.answer_with(move |_| reply.clone());
    }

    /// The handler runs on the connection's thread, so it may block or send webhooks itself.
    pub fn answer_with(&self, handler: impl Fn(&Message) -> Reply + Send + Sync + 'static) {
        self.shared.script.lock().handler = Some(Arc::new(handler));
    }

    /// Requests are still recorded, but get no reply until `release`.
    pub fn hold(&self) {
        self.hold_if(|_| true);
    }

    pub fn hold_if(&self, filter: impl Fn(&Message) -> bool + Send + 'static) {
        self.shared.script.lock().held = Some(Box::new(filter));
        self.shared.released.notify_all();
    }

    pub fn release(&self) {
        self.hold_if(|_| false);
    }

    pub fn count(&self) -> usize {
        self.shared.script.lock().requests.len()
    }

    pub fn requests(&self) -> Vec<Message> {
        self.shared.script.lock().requests.clone()
    }

    #[track_caller]
    pub fn only_request(&self) -> Message {
        let mut requests = self.requests();
        assert_eq!(requests.len(), 1, "the app saw {requests:?}");
        requests.remove(0)
    }

    /// The `id` in each request's body, in order of arrival.
    pub fn ids(&self) -> Vec<String> {
        let id = |request: &Message| request.json()["id"].as_str().unwrap_or_default().to_owned();
        self.requests().iter().map(id).collect()
    }

    #[track_caller]
    pub fn wait_for(&self, count: usize) {
        eventually(&format!("the app has {count} requests"), || {
            self.count() >= count
        });
    }

    /// Asserts that these ids arrived once each, in any order, and nothing else did.
    #[track_caller]
    pub fn assert_saw_once(&self, ids: &[String]) {
        let (mut seen, mut sent) = (self.ids(), ids.to_vec());
        seen.sort();
        sent.sort();
        let repeated: Vec<_> = seen.windows(2).filter(|pair| pair[0] == pair[1]).collect();
        let lost: Vec<_> = sent
            .iter()
            .filter(|id| seen.binary_search(id).is_err())
            .collect();
        assert!(
            seen == sent,
            "{} sent, {} seen; lost {lost:?}, repeated {repeated:?}",
            sent.len(),
            seen.len()
        );
    }
}

impl Drop for App {
    fn drop(&mut self) {
        self.release();
    }
}

impl Shared {
    fn serve(&self, mut stream: &TcpStream) {
        let mut reader = BufReader::new(stream);
        while let Ok(request) = Message::read(&mut reader) {
            match self.reply_to(&request) {
                Reply::Answer {
                    status,
                    headers,
                    body,
                } => {
                    let length = body.len();
                    let head = format!(
                        "HTTP/1.1 {status} Scripted\r\n{headers}Content-Length: {length}\r\n\r\n"
                    );
                    let _ = stream.write_all(&[head.as_bytes(), &body].concat());
                }
                Reply::Raw(text) => {
                    let _ = stream.write_all(text.as_bytes());
                    return;
                }
            }
        }
    }

    fn reply_to(&self, request: &Message) -> Reply {
        let mut script = self.script.lock();
        script.requests.push(request.clone());
        let (queued, handler) = (script.next.pop_front(), script.handler.clone());
        while script.held.as_ref().is_some_and(|held| held(request)) {
            self.released.wait(&mut script);
        }
        drop(script);
        (queued.or_else(|| Some(handler?(request)))).unwrap_or(Reply::status(200))
    }
}
