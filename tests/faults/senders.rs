//! Senders that keep their connections, send copies, and retry until they get a 2xx.

use std::collections::VecDeque;
use std::io::{self, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{self, JoinHandle, sleep};
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::event::Request;
use crate::logs::{Delivery, now};
use crate::support::{Message, SECRET, eventually, stripe_signature};
use crate::traffic::{Mix, Traffic};

/// Shorter than the app may take, so that senders also hang up on attempts under way.
const DEADLINE: Duration = Duration::from_millis(1500);
const BACKOFF: Duration = Duration::from_millis(250);
/// A sender with this many requests to retry takes no new one.
const MAX_RETRIES: usize = 16;

const OUTCOMES: &str = "forwarded duplicate queued spooled held stale in_flight app_error \
    app_unreachable unknown overloaded store_unavailable unguarded";

/// Every delivery that this process has made.
pub static DELIVERIES: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy)]
pub struct Load {
    pub mix: Mix,
    pub senders: usize,
    /// Each sender waits this long after a delivery.
    pub pause: Duration,
}

impl Load {
    /// Leaves a debug build enough of the machine to elect a new primary in good time.
    pub const LIGHT: Self = Self {
        mix: |_| 1,
        senders: 9,
        pause: Duration::from_millis(80),
    };
}

struct Shared {
    traffic: Traffic,
    pause: Duration,
    finishing: AtomicBool,
    abandoned: AtomicBool,
}

pub struct Senders {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<Vec<Delivery>>>,
}

impl Senders {
    pub fn start(replicas: &[SocketAddr], load: Load, rng: &mut Rng) -> Self {
        let shared = Arc::new(Shared {
            traffic: Traffic::of(load.mix),
            pause: load.pause,
            finishing: false.into(),
            abandoned: false.into(),
        });
        let spawn = |home| {
            let (client, shared, rng) = (Client::to(replicas), shared.clone(), rng.fork());
            thread::spawn(move || shared.send(client, home, rng))
        };
        let threads = (0..load.senders).map(spawn).collect();
        Self { shared, threads }
    }

    /// Takes no new events, and returns once every retry is acknowledged.
    pub fn finish(&mut self) -> Vec<Delivery> {
        self.shared.finishing.store(true, Relaxed);
        eventually("every retried event is acknowledged", || {
            self.threads.iter().all(JoinHandle::is_finished)
        });
        let logs = self.threads.drain(..).map(|it| it.join().unwrap());
        logs.flatten().collect()
    }
}

impl Drop for Senders {
    fn drop(&mut self) {
        self.shared.abandoned.store(true, Relaxed);
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}

impl Shared {
    /// First tries go to the replica `home`, so one that stalls holds up only its own senders.
    fn send(&self, mut client: Client, home: usize, mut rng: Rng) -> Vec<Delivery> {
        let mut retries = VecDeque::<(Instant, Request)>::new();
        while !self.abandoned.load(Relaxed) {
            let finishing = self.finishing.load(Relaxed);
            let (request, pick) = match retries.pop_front_if(|(due, _)| *due <= Instant::now()) {
                Some((_, request)) => (request, rng.usize(..)),
                None if finishing && retries.is_empty() => break,
                None if finishing || retries.len() >= MAX_RETRIES => {
                    sleep(BACKOFF / 10);
                    continue;
                }
                None => (self.traffic.choose(&mut rng), home),
            };
            if !client.deliver(request, pick) && request.is_retried() {
                retries.push_back((Instant::now() + BACKOFF, request));
            }
            sleep(self.pause);
        }
        client.log
    }
}

/// One connection to each replica.
pub struct Client {
    connections: Vec<(SocketAddr, Option<BufReader<TcpStream>>)>,
    pub log: Vec<Delivery>,
}

impl Client {
    pub fn to(replicas: &[SocketAddr]) -> Self {
        Self {
            connections: replicas.iter().map(|address| (*address, None)).collect(),
            log: Vec::new(),
        }
    }

    /// Sends once, to the replica that `pick` falls on. True if that was acknowledged. A refused
    /// connection is no delivery.
    pub fn deliver(&mut self, request: Request, pick: usize) -> bool {
        let replica = pick % self.connections.len();
        let (address, kept) = &mut self.connections[replica];
        let Ok(mut connection) = kept.take().map_or_else(|| connect(*address), Ok) else {
            return false;
        };
        let sent = now();
        let answer = (connection.get_mut().write_all(signed(request).as_bytes()))
            .and_then(|()| Message::read(&mut connection));
        let (outcome, is_acknowledged) = match &answer {
            Ok(answer) => {
                *kept = Some(connection);
                let outcome = OUTCOMES.split(' ').find(|it| *it == answer.outcome());
                let outcome = outcome.unwrap_or_else(|| panic!("unexpected answer: {answer:?}"));
                (outcome, (200..300).contains(&answer.status()))
            }
            Err(_) => ("unanswered", false),
        };
        DELIVERIES.fetch_add(1, Relaxed);
        self.log.push(Delivery {
            request,
            replica,
            sent,
            ended: now(),
            outcome,
            is_acknowledged,
        });
        is_acknowledged
    }
}

fn signed(request: Request) -> String {
    let (path, body, time) = (request.first.source.name(), request.body(), now() / 1000);
    format!(
        "POST /{path} HTTP/1.1\r\nHost: hooks.example.com\r\nContent-Type: application/json\r\n\
         Stripe-Signature: t={time},v1={}\r\nContent-Length: {}\r\n\r\n{body}",
        stripe_signature(SECRET, time, body.as_bytes()),
        body.len()
    )
}

fn connect(address: SocketAddr) -> io::Result<BufReader<TcpStream>> {
    let socket = TcpStream::connect_timeout(&address, DEADLINE)?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(DEADLINE))?;
    socket.set_write_timeout(Some(DEADLINE))?;
    Ok(BufReader::new(socket))
}
