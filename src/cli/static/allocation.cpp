// The static command's `new` and `delete`. A run makes and drops many small vectors, and malloc
// keeps only 7 of a size at hand. Keeping more saves about a tenth of the time, as mimalloc does,
// of which Debian has no static archive. Every block is malloc's, so any thread may free it.

#include <malloc.h>
#include <sys/resource.h>

#include <array>
#include <cstdlib>
#include <new>

namespace {

constexpr std::size_t kLargestKept = 1032;
constexpr std::size_t kBytesPerList = 32 << 10;

// The sizes are those that malloc rounds to anyway: 8 short of a multiple of 16.
constexpr std::size_t class_of(std::size_t bytes) { return (bytes + 7) / 16; }
constexpr std::size_t bytes_of(std::size_t size_class) { return 16 * size_class + 8; }

struct FreeBlock {
  FreeBlock* next;
};

struct FreeList {
  FreeBlock* first;
  std::size_t bytes;
};

// A thread that ends leaves its lists behind, which hold at most 2 MiB. The command starts few.
constinit thread_local std::array<FreeList, class_of(kLargestKept) + 1> free_lists{};

[[gnu::constructor]] void tune_malloc() {
  // By default it returns memory to the system so soon that a run faults the same pages in again.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
  // A thread's own heap reserves 64 MiB of addresses. If `ulimit -v` refuses that, each of its
  // blocks takes a page. So such heaps get an eighth of the limit.
  constexpr rlim_t kLimitPerHeap = 512 << 20;
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < 1024 * kLimitPerHeap) {
    mallopt(M_ARENA_MAX, static_cast<int>(1 + limit.rlim_cur / kLimitPerHeap));
  }
}

}  // namespace

void* operator new(std::size_t bytes) {
  if (bytes <= kLargestKept) {
    FreeList& list = free_lists[class_of(bytes)];
    bytes = bytes_of(class_of(bytes));
    if (FreeBlock* const block = list.first) {
      list = {block->next, list.bytes - bytes};
      return block;
    }
  }
  if (void* const block = std::malloc(bytes)) return block;
  throw std::bad_alloc();
}

void operator delete(void* block) noexcept { std::free(block); }

void operator delete(void* block, std::size_t bytes) noexcept {
  if (block == nullptr || bytes > kLargestKept) return std::free(block);
  FreeList& list = free_lists[class_of(bytes)];
  if (list.bytes >= kBytesPerList) return std::free(block);
  list = {new (block) FreeBlock{list.first}, list.bytes + bytes_of(class_of(bytes))};
}
