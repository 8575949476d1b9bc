//! A thread-per-connection server that can be stopped at once.

use std::collections::HashMap;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

/// Once this is dropped, its port refuses connections and the open ones are closed.
pub struct Listener {
    socket: TcpStream,
    open: Arc<Mutex<HashMap<usize, TcpStream>>>,
    acceptor: Option<JoinHandle<()>>,
}

impl Listener {
    pub fn start(address: SocketAddr, serve: impl Fn(&TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind(address).expect("a reserved port is free");
        // Only streams offer `shutdown`, which is what wakes a thread from `accept`.
        let socket = TcpStream::from(OwnedFd::from(listener.try_clone().unwrap()));
        let open = Arc::new(Mutex::new(HashMap::new()));
        let (serve, tracked) = (Arc::new(serve), open.clone());
        let acceptor = thread::spawn(move || {
            for (id, stream) in listener.incoming().map_while(Result::ok).enumerate() {
                let _ = stream.set_nodelay(true);
                tracked.lock().insert(id, stream.try_clone().unwrap());
                let (serve, tracked) = (serve.clone(), tracked.clone());
                thread::spawn(move || {
                    serve(&stream);
                    let _ = stream.shutdown(Shutdown::Both);
                    tracked.lock().remove(&id);
                });
            }
        });
        Self {
            socket,
            open,
            acceptor: Some(acceptor),
        }
    }

    pub fn close_connections(&self) {
        for stream in self.open.lock().values() {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if self.socket.shutdown(Shutdown::Both).is_ok() {
            let _ = self.acceptor.take().map(JoinHandle::join);
        }
        self.close_connections();
    }
}
