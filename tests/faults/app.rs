//! An app that writes down each arrival before it answers.

use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;

use crate::checker::Arrival;
use crate::event::Event;
use crate::support::{Listener, Message, Port};

/// How long oncegate waits for the app.
pub const TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub enum Mood {
    Well,
    Slow,
    Failing,
}

enum Answer {
    Accept { after: Duration },
    AcceptAndHangUp,
    Refuse(u16),
}

struct Mind {
    mood: Mood,
    rng: Rng,
    log: Vec<Arrival>,
    accepted: usize,
}

pub struct App {
    listener: Mutex<Option<Listener>>,
    mind: Arc<Mutex<Mind>>,
    pub port: Port,
}

impl App {
    pub fn start(seed: u64) -> Self {
        let mind = Mind {
            mood: Mood::Well,
            rng: Rng::with_seed(seed),
            log: Vec::new(),
            accepted: 0,
        };
        let app = Self {
            listener: Mutex::new(None),
            mind: Arc::new(Mutex::new(mind)),
            port: Port::reserve(),
        };
        app.open();
        app
    }

    pub fn open(&self) {
        let mind = self.mind.clone();
        let listener = Listener::start(self.port.address, move |socket| serve(&mind, socket));
        *self.listener.lock() = Some(listener);
    }

    pub fn close(&self) {
        *self.listener.lock() = None;
    }

    pub fn set_mood(&self, mood: Mood) {
        self.mind.lock().mood = mood;
    }

    pub fn accepted(&self) -> usize {
        self.mind.lock().accepted
    }

    pub fn log(&self) -> Vec<Arrival> {
        self.mind.lock().log.clone()
    }
}

fn serve(mind: &Mutex<Mind>, mut socket: &TcpStream) {
    let mut reader = BufReader::new(socket);
    while let Ok(request) = Message::read(&mut reader) {
        let event = Event::with_body(&request.body);
        let answer = mind.lock().receive(event);
        let status = match answer {
            Answer::Accept { after } => {
                sleep(after);
                200
            }
            Answer::AcceptAndHangUp => return,
            Answer::Refuse(status) => status,
        };
        let response = format!("HTTP/1.1 {status} \r\nContent-Length: 0\r\n\r\n");
        if socket.write_all(response.as_bytes()).is_err() {
            return;
        }
    }
}

impl Mind {
    fn receive(&mut self, event: Option<Event>) -> Answer {
        let accept = |after| Answer::Accept { after };
        let answer = match (self.mood, self.rng.u8(..10)) {
            (Mood::Slow, 0) => accept(TIMEOUT + Duration::from_millis(200)),
            (Mood::Slow, _) => accept(Duration::from_millis(self.rng.u64(100..600))),
            (Mood::Failing, 0) => Answer::AcceptAndHangUp,
            (Mood::Failing, 1) => Answer::Refuse(503),
            (Mood::Failing, 2..7) => Answer::Refuse(500),
            _ => accept(Duration::ZERO),
        };
        let accepted = !matches!(answer, Answer::Refuse(_));
        self.accepted += usize::from(accepted);
        self.log.push(Arrival { event, accepted });
        answer
    }
}
