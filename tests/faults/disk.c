// Preloaded into a replica, this keeps beside each database file a copy, FILE.synced, that has
// only what was synced. A power cut puts the copies in place of the files.
// If SYNCS_DO_NOTHING is set, no sync reaches the copy, as on a disk that lies.

#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_FILES = 16, MAX_RANGES = 4096 };

struct range {
  off_t start, end;
};

static struct file {
  char copy[PATH_MAX + sizeof ".synced"];
  // If false, any byte may differ from the copy, as after a crash.
  bool is_tracked;
  int count;
  struct range unsynced[MAX_RANGES];
} files[MAX_FILES];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// Returns null for anything but a database or its log.
static struct file *file_at(const char *path) {
  const char *name = strrchr(path, '/');
  const char *suffix = name ? strstr(name, ".db") : NULL;
  if (!suffix || (strcmp(suffix, ".db") && strcmp(suffix, ".db-wal"))) return NULL;
  char copy[sizeof files->copy];
  snprintf(copy, sizeof copy, "%s.synced", path);
  for (struct file *file = files; file < files + MAX_FILES; file++) {
    if (!*file->copy) strcpy(file->copy, copy);
    if (!strcmp(file->copy, copy)) return file;
  }
  abort();
}

static struct file *file_of(int fd) {
  char link[32], path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  return readlink(link, path, sizeof path - 1) < 0 ? NULL : file_at(path);
}

static void note_write(struct file *file, struct range written) {
  if (file->count && file->unsynced[file->count - 1].end == written.start) {
    file->unsynced[file->count - 1].end = written.end;
  } else if (file->count < MAX_RANGES) {
    file->unsynced[file->count++] = written;
  } else {
    file->is_tracked = false;
  }
}

static bool copy_range(int from, int to, struct range range) {
  off_t in = range.start, out = range.start;
  ssize_t copied = 1;
  while (in < range.end && copied > 0) {
    copied = copy_file_range(from, &in, to, &out, range.end - in, 0);
  }
  return copied >= 0;
}

static bool update_copy(struct file *file, int fd) {
  struct stat status;
  int copy = open(file->copy, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  bool ok = copy >= 0 && !fstat(fd, &status);
  if (ok && !file->is_tracked) {
    file->unsynced[0] = (struct range){0, status.st_size};
    file->count = 1;
  }
  for (int i = 0; ok && i < file->count; i++) ok = copy_range(fd, copy, file->unsynced[i]);
  ok = ok && !ftruncate(copy, status.st_size);
  close(copy);
  file->is_tracked = ok;
  file->count = 0;
  return ok;
}

ssize_t pwrite64(int fd, const void *bytes, size_t length, off64_t start) {
  ssize_t written = syscall(SYS_pwrite64, fd, bytes, length, start);
  if (written <= 0) return written;
  pthread_mutex_lock(&lock);
  struct file *file = file_of(fd);
  if (file) note_write(file, (struct range){start, start + written});
  pthread_mutex_unlock(&lock);
  return written;
}

ssize_t pwrite(int fd, const void *bytes, size_t length, off_t start) {
  return pwrite64(fd, bytes, length, start);
}

int fsync(int fd) {
  if (getenv("SYNCS_DO_NOTHING")) return 0;
  if (syscall(SYS_fsync, fd)) return -1;
  pthread_mutex_lock(&lock);
  struct file *file = file_of(fd);
  bool ok = !file || update_copy(file, fd);
  pthread_mutex_unlock(&lock);
  return ok ? 0 : -1;
}

int fdatasync(int fd) { return fsync(fd); }

int unlink(const char *path) {
  pthread_mutex_lock(&lock);
  struct file *file = file_at(path);
  if (file) {
    unlinkat(AT_FDCWD, file->copy, 0);
    file->is_tracked = false;
  }
  pthread_mutex_unlock(&lock);
  return unlinkat(AT_FDCWD, path, 0);
}
