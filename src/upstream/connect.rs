//! Opens a stream to an address, over TCP, TLS or a Unix socket.

use std::io;
use std::sync::Arc;

use http::uri::Authority;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio_rustls::TlsConnector;

use crate::settings::{Address, bare_host};
use crate::tcp::Tcp;

pub(super) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub(super) async fn connect(
    address: &Address,
    tls: Option<&Arc<ClientConfig>>,
) -> io::Result<Box<dyn Stream>> {
    Ok(match address {
        Address::Http(authority) => Box::new(dial(authority, 80).await?),
        Address::Unix(path) => Box::new(UnixStream::connect(path).await?),
        Address::Https(authority) => {
            let tls = tls.ok_or_else(|| io::Error::other("no certificate is trusted"))?;
            let name =
                ServerName::try_from(bare_host(authority).to_owned()).map_err(io::Error::other)?;
            let stream = dial(authority, 443).await?;
            Box::new(Box::pin(TlsConnector::from(tls.clone()).connect(name, stream)).await?)
        }
    })
}

async fn dial(authority: &Authority, default_port: u16) -> io::Result<Tcp> {
    let port = authority.port_u16().unwrap_or(default_port);
    let stream = TcpStream::connect((bare_host(authority), port)).await?;
    stream.set_nodelay(true)?;
    Ok(Tcp(stream))
}
