//! A TCP relay that fails the way networks do.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::listener::Listener;
use super::port::Port;

#[derive(Clone, Default, PartialEq)]
enum Fault {
    #[default]
    None,
    Cut,
    Stall,
    DelayReplies(Duration),
    SwallowReplies,
    SwallowRepliesAfter(Vec<u8>),
}

#[derive(Default)]
struct Line {
    fault: Mutex<Fault>,
    changed: Condvar,
}

pub struct Relay {
    listener: Listener,
    line: Arc<Line>,
    pub port: Port,
}

impl Relay {
    pub fn to(target: SocketAddr) -> Self {
        let (port, line) = (Port::reserve(), Arc::new(Line::default()));
        let shared = line.clone();
        let listener = Listener::start(port.address, move |client| shared.join(client, target));
        Self {
            listener,
            line,
            port,
        }
    }

    /// Closes every connection, and each new one.
    pub fn cut(&self) {
        self.set(Fault::Cut);
        self.listener.close_connections();
    }

    /// Holds bytes back in both directions. They arrive late, on `heal`.
    pub fn stall(&self) {
        self.set(Fault::Stall);
    }

    /// As if the server were far away.
    pub fn delay_replies(&self, by: Duration) {
        self.set(Fault::DelayReplies(by));
    }

    /// Requests arrive and take effect, but their replies never do.
    pub fn swallow_replies(&self) {
        self.set(Fault::SwallowReplies);
    }

    /// The same, starting with the first request that holds `text`.
    pub fn swallow_replies_after(&self, text: &str) {
        self.set(Fault::SwallowRepliesAfter(text.into()));
    }

    pub fn heal(&self) {
        self.set(Fault::None);
    }

    fn set(&self, fault: Fault) {
        *self.line.fault.lock() = fault;
        self.line.changed.notify_all();
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.cut();
    }
}

impl Line {
    fn join(&self, client: &TcpStream, target: SocketAddr) {
        if *self.fault.lock() == Fault::Cut {
            return;
        }
        let Ok(server) = TcpStream::connect(target) else {
            return;
        };
        let _ = server.set_nodelay(true);
        thread::scope(|scope| {
            scope.spawn(|| self.copy(client, &server, false));
            self.copy(&server, client, true);
        });
    }

    fn copy(&self, mut from: &TcpStream, mut to: &TcpStream, replies: bool) {
        let mut buffer = vec![0; 64 * 1024];
        // TCP never leaves a gap: after one lost reply, no later one arrives on that connection.
        let mut swallowing = false;
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let bytes = &buffer[..count];
            let mut fault = self.fault.lock();
            self.changed
                .wait_while(&mut fault, |fault| *fault == Fault::Stall);
            match &*fault {
                Fault::Cut => break,
                Fault::SwallowReplies => swallowing = replies,
                Fault::SwallowRepliesAfter(text)
                    if bytes.windows(text.len()).any(|window| window == text) && !replies =>
                {
                    *fault = Fault::SwallowReplies;
                }
                _ if swallowing => break,
                _ => {}
            }
            let fault_now = fault.clone();
            drop(fault);
            if let (Fault::DelayReplies(by), true) = (fault_now, replies) {
                thread::sleep(by);
            }
            if !swallowing && to.write_all(bytes).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Write);
    }
}
