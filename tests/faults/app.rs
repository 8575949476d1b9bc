//! An app that writes down each arrival before it answers.
//!
//! Each replica reaches it through a Unix socket of its own, so the log can say who sent what.

use std::fs;
use std::io::{BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::{self, sleep};
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::event::Event;
use crate::logs::{APP_TIMEOUT, Answer, Arrival, Millis, now};
use crate::support::Message;

#[derive(Clone, Copy)]
pub enum Conduct {
    Well,
    Slow,
    Failing,
    HangingUp,
}

struct State {
    conduct: Conduct,
    rng: Rng,
    log: Vec<Arrival>,
    accepted: usize,
}

/// One replica's way to the app.
struct Socket {
    listener: UnixListener,
    replica: usize,
    idle_threads: AtomicUsize,
    state: Arc<Mutex<State>>,
}

pub struct App {
    sockets: Vec<Arc<Socket>>,
    state: Arc<Mutex<State>>,
    dir: TempDir,
}

impl App {
    pub fn start(replicas: usize, seed: u64) -> Self {
        let state = Arc::new(Mutex::new(State {
            conduct: Conduct::Well,
            rng: Rng::with_seed(seed),
            log: Vec::new(),
            accepted: 0,
        }));
        let mut app = Self {
            sockets: Vec::new(),
            state,
            dir: TempDir::new().unwrap(),
        };
        fs::create_dir(app.dir.path().join("open")).unwrap();
        for replica in 0..replicas {
            let socket = Arc::new(Socket {
                listener: UnixListener::bind(app.path(replica)).unwrap(),
                replica,
                idle_threads: 0.into(),
                state: app.state.clone(),
            });
            socket.add_thread();
            app.sockets.push(socket);
        }
        app
    }

    pub fn path(&self, replica: usize) -> PathBuf {
        self.dir.path().join(format!("open/{replica}"))
    }

    /// Takes no new connection. Closing a listener would also break those in its backlog, and so
    /// cause real doubt.
    pub fn close(&self) {
        self.rename("open", "closed");
    }

    pub fn open(&self) {
        self.rename("closed", "open");
    }

    pub fn set_conduct(&self, conduct: Conduct) {
        self.state.lock().conduct = conduct;
    }

    pub fn accepted(&self) -> usize {
        self.state.lock().accepted
    }

    pub fn has_accepted(&self, event: Event) -> bool {
        let log = &self.state.lock().log;
        log.iter()
            .any(|it| it.events == [event] && it.is_accepted())
    }

    pub fn log(&self) -> Vec<Arrival> {
        self.state.lock().log.clone()
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.dir.path().join(from), self.dir.path().join(to)).unwrap();
    }
}

impl Drop for App {
    fn drop(&mut self) {
        for socket in &self.sockets {
            // Only streams offer `shutdown`, which is what wakes threads from `accept`.
            let listener = OwnedFd::from(socket.listener.try_clone().unwrap());
            let _ = UnixStream::from(listener).shutdown(Shutdown::Both);
        }
    }
}

impl Socket {
    /// Threads are kept, since starting one costs more than serving a request.
    fn add_thread(self: &Arc<Self>) {
        self.idle_threads.fetch_add(1, SeqCst);
        let socket = self.clone();
        thread::spawn(move || {
            while let Ok((stream, _)) = socket.listener.accept() {
                if socket.idle_threads.fetch_sub(1, SeqCst) == 1 {
                    socket.add_thread();
                }
                socket.serve(&stream);
                socket.idle_threads.fetch_add(1, SeqCst);
            }
        });
    }

    fn serve(&self, mut stream: &UnixStream) {
        let mut reader = BufReader::new(stream);
        while let Ok(request) = Message::read(&mut reader) {
            let events = Event::all_in(&request.body);
            let (answer, delay) = self.state.lock().receive(events, self.replica);
            sleep(Duration::from_millis(delay));
            let status = match answer {
                Answer::Accept => 200,
                // A process that is being forked may have a copy of the socket.
                Answer::AcceptAndHangUp => return drop(stream.shutdown(Shutdown::Both)),
                Answer::Refuse(status) => status,
            };
            let response = format!("HTTP/1.1 {status} \r\nContent-Length: 0\r\n\r\n");
            if stream.write_all(response.as_bytes()).is_err() {
                return;
            }
        }
    }
}

impl State {
    fn receive(&mut self, events: Vec<Event>, replica: usize) -> (Answer, Millis) {
        let (answer, delay) = match (self.conduct, self.rng.u8(..10)) {
            (Conduct::Slow, 0) => (Answer::Accept, APP_TIMEOUT + 200),
            (Conduct::Slow, _) => (Answer::Accept, self.rng.u64(100..600)),
            (Conduct::HangingUp, 0) => (Answer::AcceptAndHangUp, 0),
            (Conduct::Failing, 0) => (Answer::Refuse(503), 0),
            (Conduct::Failing, 1..7) => (Answer::Refuse(500), 0),
            _ => (Answer::Accept, 0),
        };
        let at = now();
        let arrival = Arrival {
            events,
            replica,
            at,
            until: at + delay,
            answer,
        };
        self.accepted += usize::from(arrival.is_accepted());
        self.log.push(arrival);
        (answer, delay)
    }
}
