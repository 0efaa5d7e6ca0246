#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <queue>
#include <stdexcept>
#include <vector>

#include "engine/support/paged_file.h"
#include "engine/support/system_memory.h"

namespace tidemark {

/// A list with an entry for each sample or row, which moves to a temporary file once it is long.
/// Going through it in order stays quick; a jump then costs a system call. Threads may read it side
/// by side. Errors are a RandomAccessFile's.
template <class T>
class SpooledVector {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    using value_type = T;

    class Iterator {
    public:
        using value_type = T;
        using difference_type = std::int64_t;

        Iterator() = default;
        Iterator(const SpooledVector& list, std::int64_t place) : list_(&list), place_(place) {}

        T operator*() const { return (*list_)[place_]; }
        Iterator& operator++() {
            ++place_;
            return *this;
        }
        Iterator operator++(int) { return {*list_, place_++}; }
        difference_type operator-(const Iterator& other) const { return place_ - other.place_; }
        bool operator==(const Iterator&) const = default;

    private:
        const SpooledVector* list_ = nullptr;
        std::int64_t place_ = 0;
    };

    SpooledVector() = default;
    /// `share` is a data_share(). A job has many such lists, so each keeps only an eighth of that
    /// in memory. It starts with `size` entries whose bytes are all zero.
    explicit SpooledVector(Bytes share, std::int64_t size = 0) : share_(share), size_(size) {
        if (size > capacity()) {
            spill();
        } else {
            values_.resize(size);
        }
    }
    SpooledVector(const SpooledVector& other) : share_(other.share_) { append(other); }
    SpooledVector(SpooledVector&& other) noexcept { swap(other); }
    SpooledVector& operator=(SpooledVector other) noexcept {
        swap(other);
        return *this;
    }
    ~SpooledVector() = default;

    Bytes share() const { return share_; }
    std::int64_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    Iterator begin() const { return {*this, 0}; }
    Iterator end() const { return {*this, size_}; }
    T front() const { return (*this)[0]; }
    T back() const { return (*this)[size_ - 1]; }

    T operator[](std::int64_t place) const {
        check_range(place, 1);
        if (!file_) {
            return values_[place];
        }
        T value{};
        read(place, {&value, 1});
        return value;
    }

    void read(std::int64_t first, std::span<T> to) const {
        check_range(first, std::ssize(to));
        if (file_) {
            file_->read(bytes_for<T>(first), std::as_writable_bytes(to));
        } else {
            std::copy_n(values_.begin() + first, to.size(), to.begin());
        }
    }

    /// Quicker than an iterator.
    template <class Visit>
    void for_each(std::int64_t first, std::int64_t end, Visit visit) const {
        check_range(first, end - first);
        for (; !file_ && first < end; ++first) {
            visit(values_[first]);
        }
        for (std::vector<T> chunk; first < end; first += std::ssize(chunk)) {
            chunk.resize(std::min<std::int64_t>(end - first, 256));
            read(first, chunk);
            std::ranges::for_each(chunk, std::ref(visit));
        }
    }
    template <class Visit>
    void for_each(Visit visit) const {
        for_each(0, size_, visit);
    }

    void set(std::int64_t place, const T& value) {
        check_range(place, 1);
        if (file_) {
            file_->write(bytes_for<T>(place), std::as_bytes(std::span(&value, 1)));
        } else {
            values_[place] = value;
        }
    }

    /// `change` gets a reference to each entry.
    template <class Change>
    void update_each(Change change) {
        for (std::int64_t place = 0; place < size_; ++place) {
            T value = (*this)[place];
            change(value);
            set(place, value);
        }
    }

    void swap_entries(std::int64_t a, std::int64_t b) {
        const T first = (*this)[a];
        set(a, (*this)[b]);
        set(b, first);
    }

    void push_back(const T& value) {
        if (!file_ && size_ == capacity()) {
            spill();
        }
        ++size_;
        if (file_) {
            set(size_ - 1, value);
        } else {
            values_.push_back(value);
        }
    }

    void append(const SpooledVector& other) {
        other.for_each([this](const T& value) { push_back(value); });
    }

    /// Keeps the first `size`.
    void truncate(std::int64_t size) {
        check_range(0, size);
        size_ = size;
        values_.resize(file_ ? 0 : size);
    }

    /// By `key`, and equal ones keep their order. On disk it is an external merge sort.
    template <class Key = std::identity>
    void sort(Key key = {}) {
        if (!file_) {
            std::ranges::stable_sort(values_, {}, key);
            return;
        }
        for (std::int64_t first = 0; first < size_; first += capacity()) {
            std::vector<T> run(std::min(capacity(), size_ - first));
            read(first, run);
            std::ranges::stable_sort(run, {}, key);
            file_->write(bytes_for<T>(first), std::as_bytes(std::span(run)));
        }
        for (std::int64_t run = capacity(); run < size_; run *= fan_in) {
            SpooledVector merged(share_);
            for (std::int64_t first = 0; first < size_; first += run * fan_in) {
                merge_runs(first, run, key, merged);
            }
            swap(merged);
        }
    }

    bool operator==(const SpooledVector& other) const { return std::ranges::equal(*this, other); }

private:
    static constexpr std::int64_t fan_in = 64;

    std::int64_t capacity() const {
        return std::max<std::int64_t>(share_ / 8 / bytes_for<T>(1), fan_in);
    }

    void check_range(std::int64_t first, std::int64_t count) const {
        if (first < 0 || count < 0 || first + count > size_) {
            throw std::out_of_range("a list has no such entry");
        }
    }

    void swap(SpooledVector& other) noexcept {
        std::swap(share_, other.share_);
        std::swap(size_, other.size_);
        values_.swap(other.values_);
        file_.swap(other.file_);
    }

    void spill() {
        auto file = std::make_unique<PagedFile>(share_ / 8);
        file->write(0, std::as_bytes(std::span(values_)));
        file_ = std::move(file);
        values_ = std::vector<T>();
    }

    /// Appends, in order, the entries of up to `fan_in` sorted runs.
    template <class Key>
    void merge_runs(std::int64_t first, std::int64_t run, const Key& key, SpooledVector& to) const {
        // Each has its own buffer, as they would push each other out of the cache.
        struct Cursor {
            std::int64_t next = 0;
            std::int64_t end = 0;
            /// The earliest last.
            std::vector<T> buffer;
        };
        std::array<Cursor, fan_in> cursors;
        const auto comes_later = [&](const Cursor* a, const Cursor* b) {
            const auto order =
                std::invoke(key, a->buffer.back()) <=> std::invoke(key, b->buffer.back());
            return order == 0 ? a > b : order > 0;
        };
        std::priority_queue<Cursor*, std::vector<Cursor*>, decltype(comes_later)> heads(
            comes_later);
        const auto enqueue = [&](Cursor& cursor) {
            if (cursor.buffer.empty() && cursor.next < cursor.end) {
                cursor.buffer.resize(std::min(capacity() / fan_in, cursor.end - cursor.next));
                read(cursor.next, cursor.buffer);
                cursor.next += std::ssize(cursor.buffer);
                std::ranges::reverse(cursor.buffer);
            }
            if (!cursor.buffer.empty()) {
                heads.push(&cursor);
            }
        };
        for (Cursor& cursor : cursors) {
            cursor.next = first;
            cursor.end = first = std::min(first + run, size_);
            enqueue(cursor);
        }
        while (!heads.empty()) {
            Cursor& cursor = *heads.top();
            heads.pop();
            to.push_back(cursor.buffer.back());
            cursor.buffer.pop_back();
            enqueue(cursor);
        }
    }

    Bytes share_ = least_data_share;
    std::int64_t size_ = 0;
    /// One of these holds the entries.
    std::vector<T> values_;
    std::unique_ptr<PagedFile> file_;
};

/// Places in another list.
using Indices = SpooledVector<std::int64_t>;

/// 0, 1, 2 and so on.
inline Indices count_up(std::int64_t count, Bytes share) {
    Indices numbers(share);
    for (std::int64_t number = 0; number < count; ++number) {
        numbers.push_back(number);
    }
    return numbers;
}

/// Calls `visit(first, end)` for each run of entries that have the same key.
template <class T, class Key, class Visit>
void for_each_run(const SpooledVector<T>& list, Key key, Visit visit) {
    for (std::int64_t first = 0, end = 0; first < list.size(); first = end) {
        const T own = list[first];
        for (++end; end < list.size() && std::invoke(key, list[end]) == std::invoke(key, own);
             ++end) {
        }
        visit(first, end);
    }
}

/// Sorted, and each once.
template <class T>
SpooledVector<T> distinct(SpooledVector<T> list) {
    list.sort();
    SpooledVector<T> kept(list.share());
    for_each_run(list, std::identity{},
                 [&](std::int64_t first, std::int64_t) { kept.push_back(list[first]); });
    return kept;
}

}  // namespace tidemark
