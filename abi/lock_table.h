/*
 * What libompbpf-locks.so adds to the table: a record of exact statistics for each lock and
 * condition variable, and a copy of the stack that created it. BPF reads none of this.
 *
 * Records and copies are numbered from 1 and never freed. Times are in read_cycles()'s unit.
 */
#pragma once

#include "abi/table.h"

#define TABLE_RECORD_COUNT (1U << 18)
#define TABLE_NEAR_BUCKET_BITS 14
#define TABLE_NEAR_PROBES 4
#define TABLE_FAR_BUCKET_BITS 19
#define TABLE_MAX_BUCKET_PROBES 256
#define TABLE_COPY_COUNT 8192
#define TABLE_COPY_SITE_BITS 12

/* In a record, beside the values of enum table_lock_kind. */
#define TABLE_CONDITION (TABLE_LOCK_SPIN + 1)

enum table_record_flag {
    RECORD_IN_USE = 1 << 0, /* not set if its creator lost a race for the same lock */
    RECORD_FIRST_USE = 1 << 1,
    RECORD_DESTROYED = 1 << 2,
    RECORD_REALTIME = 1 << 3,
    RECORD_INCONSISTENT = 1 << 4,
    RECORD_ROBUST = 1 << 5,
    RECORD_PROCESS_SHARED = 1 << 6,
    RECORD_MARKED = 1 << 7, /* the lock's own memory holds the record's number */
};

struct table_duration {
    __u64 total;
    __u64 longest;
};

/* By a lock's exclusive holders, by its readers, or by a condition variable's waiters. */
struct table_use {
    __u64 count;
    struct table_duration hold; /* of a condition variable: while several threads wait */
    __u64 contended;
    __u64 timeouts;
    struct table_duration wait;
};

/* Every request reads the first cache line, and only the lock's holder writes the second. */
struct table_record {
    _Alignas(64) __u64 address;
    __u64 site;    /* the return address of the call that created or first used it */
    __u64 created; /* when */
    __u32 number;
    __u32 flags;
    __u32 copy;       /* or 0 */
    __u32 successors; /* later locks at this address that are counted here too */
    __u8 kind;
    __u8 type;     /* a PTHREAD_MUTEX_ type, or a PTHREAD_RWLOCK_PREFER_ kind */
    __u8 protocol; /* a mutex's PTHREAD_PRIO_ */

    _Alignas(64) __u32 owner; /* the last exclusive holder's tid */
    __u32 depth;              /* how often it holds the lock; a condition variable's waiters */
    __u64 partner;            /* the owner's thread pointer; a condition variable's mutex */
    __u64 held_since;         /* 0 while it is free */
    __u64 last_taken;
    __u64 owner_changes;
    struct table_use use;
    union {
        struct table_use reads;
        struct {
            __u64 signals;
            __u64 broadcasts;
            __u64 unheard;
        };
    };
};

/* Registers, and the bytes from sp up. */
struct table_copy {
    __u64 ip;
    __u64 sp;
    __u64 bp;
    __u64 size;
    __u8 bytes[4096 - 4 * sizeof(__u64)];
};

/* A process maps the start of this, and more only as it needs it. */
struct lock_table {
    union {
        struct table_header header;
        __u8 plain[TABLE_SIZE];
    };
    __u32 records_taken; /* can pass TABLE_RECORD_COUNT by a few */
    __u32 copies_taken;
    __u64 calls_without_record;
    __u32 copies_by_site[1U << TABLE_COPY_SITE_BITS];
    /* By the hash of an address, with linear probing: its newest record, or 0. */
    __u32 near_buckets[1U << TABLE_NEAR_BUCKET_BITS];
    _Alignas(4096) struct table_record records[TABLE_RECORD_COUNT + 1];
    /* For the addresses that find their first TABLE_NEAR_PROBES buckets taken. */
    _Alignas(4096) __u32 far_buckets[1U << TABLE_FAR_BUCKET_BITS];
    struct table_copy copies[TABLE_COPY_COUNT + 1];
};

/* In near_buckets for the first probes, and then in far_buckets. */
static inline __u32 table_bucket_index(__u64 address, __u32 probe)
{
    __u32 bits = probe < TABLE_NEAR_PROBES ? TABLE_NEAR_BUCKET_BITS : TABLE_FAR_BUCKET_BITS;

    return (table_hash(address, bits) + probe) % (1U << bits);
}
