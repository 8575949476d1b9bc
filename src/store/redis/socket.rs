//! Opens a stream to a server, over TCP, TLS or a Unix socket.

use std::io;
use std::time::Duration;

use futures_util::future::select_ok;
use redis::ConnectionAddr;
use rustls::pki_types::ServerName;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream, lookup_host};
use tokio_rustls::TlsConnector;

use super::settings::Tls;

const KEEPALIVE: Duration = Duration::from_secs(15);

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub async fn connect(address: &ConnectionAddr, tls: Option<&Tls>) -> io::Result<Box<dyn Stream>> {
    Ok(match (address, tls) {
        (ConnectionAddr::Tcp(host, port), _) => Box::new(dial(host, *port).await?),
        (ConnectionAddr::Unix(path), _) => Box::new(UnixStream::connect(path).await?),
        (ConnectionAddr::TcpTls { host, port, .. }, Some(tls)) => {
            let name = match &tls.name {
                Some(name) => name.clone(),
                None => ServerName::try_from(host.clone()).map_err(io::Error::other)?,
            };
            let stream = dial(host, *port).await?;
            let handshake = TlsConnector::from(tls.client.clone()).connect(name, stream);
            Box::new(Box::pin(handshake).await?)
        }
        _ => return Err(io::ErrorKind::Unsupported.into()),
    })
}

/// Tries all of a host's addresses at once, so that a dead one costs no time.
async fn dial(host: &str, port: u16) -> io::Result<TcpStream> {
    let addresses = lookup_host((host, port)).await?;
    let attempts = Vec::from_iter(addresses.map(|address| Box::pin(TcpStream::connect(address))));
    if attempts.is_empty() {
        return Err(io::Error::other("the host has no address"));
    }
    let (stream, _) = select_ok(attempts).await?;
    stream.set_nodelay(true)?;
    SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE))?;
    Ok(stream)
}
