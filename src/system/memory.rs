//! Keeps a long-running process's memory near to what it uses. The allocators of musl and macOS need no help.

/// glibc gives threads heaps of their own. The engine's steps move between threads, so each heap would grow to the
/// engine's whole size. Call this before starting threads.
pub fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: The function takes no pointer, and only sets a limit.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// glibc keeps freed pages that lie below a block in use, so one large diff would stay resident for good.
pub fn release_unused() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: The function takes no pointer, and holds the allocator's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}
