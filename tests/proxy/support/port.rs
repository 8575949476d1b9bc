//! Loopback ports that no other test can take, in this process or another.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::ops::Range;

use tokio::net::TcpSocket;

/// Below the range that the kernel hands to outgoing connections.
const PORTS: Range<u16> = 20_000..32_000;

/// A TCP port, reserved until dropped even while nothing listens on it.
///
/// The lock is the UDP port of the same number: it is machine-wide, and a crash releases it.
/// `tests/harness.py` takes ports the same way.
pub struct Port {
    pub address: SocketAddr,
    _lock: UdpSocket,
}

impl Port {
    pub fn reserve() -> Self {
        (0..1000)
            .find_map(|_| Self::take(fastrand::u16(PORTS)).ok())
            .expect("a free port")
    }

    fn take(number: u16) -> std::io::Result<Self> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, number));
        let _lock = UdpSocket::bind(address)?;
        // The probe never listens, so a copy that a forking thread holds blocks nobody.
        let probe = TcpSocket::new_v4()?;
        probe.set_reuseaddr(true)?;
        probe.bind(address)?;
        Ok(Self { address, _lock })
    }

    pub fn number(&self) -> u16 {
        self.address.port()
    }
}

/// As `127.0.0.1:20001`.
impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}
