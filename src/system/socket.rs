//! Connects to a Unix socket, by its path or by its abstract name.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;

/// On Linux, an address that starts with `@` is an abstract name.
pub fn connect(address: &Path) -> io::Result<UnixStream> {
    #[cfg(target_os = "linux")]
    if let Some(name) = address.as_os_str().as_encoded_bytes().strip_prefix(b"@") {
        use std::os::linux::net::SocketAddrExt;
        return UnixStream::connect_addr(&std::os::unix::net::SocketAddr::from_abstract_name(name)?);
    }
    UnixStream::connect(address)
}
