//! Returns freed memory to the system.

/// glibc keeps freed pages that lie below a block in use, so one large diff would stay resident for good.
/// The allocators of musl and macOS return such pages by themselves.
pub fn release_unused() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: The function takes no pointer, and holds the allocator's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}
