/*
 * libdw reads the whole section, and runs a function's instructions from the start for each row.
 * Here the linker's index, .eh_frame_hdr, leads to one entry; a section without one is scanned.
 *
 * A position is an address in .eh_frame, and an offset in .debug_frame.
 */
#include "binary/unwind/call_frames.h"

#include <dwarf.h>

#define FORMAT_MASK 0x0f
#define BASE_MASK 0x70
#define LENGTH_OF_64_BITS UINT32_MAX /* follows this value */
#define MAX_FDE_SIZE (4 << 20)
#define MAX_CIE_SIZE 256

/* The one form of .eh_frame_hdr that linkers write. */
struct index_header {
    uint8_t version;
    uint8_t section_encoding;
    uint8_t count_encoding;
    uint8_t row_encoding;
    int32_t section;
    uint32_t count;
};

/* Relative to the header. */
struct index_row {
    int32_t start;
    int32_t entry;
};

struct indexed_entry {
    struct range range; /* the linker's index gives only the start */
    uint64_t position;
};

struct frame_entry {
    struct dwarf_reader contents;
    uint64_t position; /* of the contents */
    uint64_t end;
    bool is_cie;
    uint64_t cie;
};

struct cie {
    uint64_t position;
    bool is_valid;
    bool has_augmentation;
    uint8_t address_encoding;
    struct call_frame common;
};

struct call_frames {
    struct elf_file *file;
    Elf_Data *debug_section;
    size_t count;
    const uint8_t *index_rows;
    GArray *scanned; /* struct indexed_entry, where the linker left no index */
    struct cie last_cie;
    struct call_frame last_found;
};

static const uint8_t *bytes_at(const struct call_frames *frames, uint64_t position, size_t size)
{
    const Elf_Data *section = frames->debug_section;
    size_t available = size;

    if (section)
        return position <= section->d_size && size <= section->d_size - position
                   ? (const uint8_t *)section->d_buf + position
                   : NULL;

    const uint8_t *bytes = elf_file_bytes(frames->file, position, &available);
    return available == size ? bytes : NULL;
}

/* Moves *position past the number. Where the section ends, it reads 0. */
static uint64_t read_length(const struct call_frames *frames, uint64_t *position, size_t size)
{
    const uint8_t *bytes = bytes_at(frames, *position, size);
    uint64_t length = 0;

    if (bytes)
        memcpy(&length, bytes, size);
    *position += size;
    return length;
}

static bool read_entry(const struct call_frames *frames, uint64_t position, uint32_t max_size,
                       struct frame_entry *entry)
{
    uint64_t size = read_length(frames, &position, sizeof(uint32_t));
    bool is_64_bit = size == LENGTH_OF_64_BITS;

    if (is_64_bit)
        size = read_length(frames, &position, sizeof(uint64_t));

    const uint8_t *bytes = size && size <= max_size ? bytes_at(frames, position, size) : NULL;
    if (!bytes)
        return false;
    entry->contents = (struct dwarf_reader){bytes, bytes + size, false};

    size_t id_size = is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t);
    uint64_t id = read_fixed(&entry->contents, id_size);
    uint64_t debug_cie_id = is_64_bit ? UINT64_MAX : UINT32_MAX;
    entry->position = position + id_size;
    entry->end = position + size;
    entry->is_cie = id == (frames->debug_section ? debug_cie_id : 0);
    entry->cie = frames->debug_section ? id : position - id;
    return !entry->contents.failed;
}

/* Fails on the formats that no toolchain for 64-bit Linux uses. */
static uint64_t read_encoded(struct dwarf_reader *reader, uint8_t encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_udata4:
        return read_fixed(reader, sizeof(uint32_t));
    case DW_EH_PE_sdata4:
        return (int32_t)read_fixed(reader, sizeof(int32_t));
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return read_fixed(reader, sizeof(uint64_t));
    default:
        reader->failed = true;
        return 0;
    }
}

/* Each letter after the z has its datum. */
static bool read_augmentation(struct cie *cie, const char *letters, struct dwarf_reader data)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            cie->address_encoding = read_fixed(&data, 1);
        else if (*letters == 'P')
            read_encoded(&data, read_fixed(&data, 1));
        else if (*letters == 'L')
            read_fixed(&data, 1);
        else if (*letters == 'S')
            cie->common.is_signal_frame = true;
        else
            return false;
    }
    return !data.failed;
}

static bool read_cie(struct cie *cie, struct dwarf_reader reader)
{
    uint64_t version = read_fixed(&reader, 1);
    const char *letters = read_string(&reader);
    struct dwarf_reader data = {reader.end, reader.end, false};

    if (reader.failed)
        return false;
    if (version >= 4) /* the sizes of addresses and segments */
        read_block(&reader, 2);
    cie->common.code_alignment = read_unsigned(&reader);
    cie->common.data_alignment = read_signed(&reader);
    cie->common.return_register = version == 1 ? read_fixed(&reader, 1) : read_unsigned(&reader);
    cie->has_augmentation = *letters == 'z';
    if (cie->has_augmentation)
        data = read_sized_block(&reader);
    cie->common.initial_instructions = reader;
    return !reader.failed && read_augmentation(cie, letters + cie->has_augmentation, data);
}

static const struct cie *cie_at(struct call_frames *frames, uint64_t position)
{
    struct cie *cie = &frames->last_cie;
    struct frame_entry entry;

    if (!cie->is_valid || cie->position != position) {
        *cie = (struct cie){.position = position, .address_encoding = DW_EH_PE_absptr};
        cie->is_valid = read_entry(frames, position, MAX_CIE_SIZE, &entry) && entry.is_cie &&
                        read_cie(cie, entry.contents);
    }
    return cie->is_valid ? cie : NULL;
}

static bool read_fde(struct call_frames *frames, const struct frame_entry *entry,
                     struct call_frame *frame)
{
    const struct cie *cie = entry->is_cie ? NULL : cie_at(frames, entry->cie);
    struct dwarf_reader reader = entry->contents;

    if (!cie)
        return false;
    *frame = cie->common;
    frame->range.start = read_encoded(&reader, cie->address_encoding);
    if ((cie->address_encoding & BASE_MASK) == DW_EH_PE_pcrel)
        frame->range.start += entry->position;
    frame->range.end = frame->range.start + read_encoded(&reader, cie->address_encoding);
    if (cie->has_augmentation)
        read_sized_block(&reader);
    frame->instructions = reader;
    /* Code that the linker dropped stays behind at address 0. */
    return !reader.failed && frame->range.start && frame->range.start < frame->range.end;
}

static void scan(struct call_frames *frames, uint64_t position, uint64_t end)
{
    struct frame_entry entry;
    struct call_frame frame;

    frames->scanned = g_array_new(false, false, sizeof(struct indexed_entry));
    while (position < end && read_entry(frames, position, MAX_FDE_SIZE, &entry)) {
        if (read_fde(frames, &entry, &frame))
            g_array_append_vals(frames->scanned, &(struct indexed_entry){frame.range, position}, 1);
        position = entry.end;
    }
    ranges_sort(frames->scanned);
    frames->count = frames->scanned->len;
}

static bool use_linkers_index(struct call_frames *frames)
{
    const struct range *index = &frames->file->frame_index;
    struct index_header header;

    if (index->end - index->start < sizeof(header) ||
        !elf_file_read(frames->file, index->start, &header, sizeof(header)) ||
        header.version != 1 || (header.section_encoding & FORMAT_MASK) != DW_EH_PE_sdata4 ||
        header.count_encoding != DW_EH_PE_udata4 ||
        header.row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;

    size_t size = header.count * sizeof(struct index_row);
    frames->index_rows =
        size <= MAX_SECTION_SIZE ? bytes_at(frames, index->start + sizeof(header), size) : NULL;
    frames->count = frames->index_rows ? header.count : 0;
    return frames->count;
}

struct call_frames *call_frames_of_file(struct elf_file *file)
{
    struct call_frames *frames = g_new0(struct call_frames, 1);
    GElf_Shdr header;

    frames->file = file;
    if (!use_linkers_index(frames) && elf_file_section(file, ".eh_frame", &header))
        scan(frames, header.sh_addr, header.sh_addr + header.sh_size);
    return frames;
}

struct call_frames *call_frames_of_debug_section(Elf_Data *section)
{
    struct call_frames *frames = g_new0(struct call_frames, 1);

    frames->debug_section = section;
    if (section && section->d_buf)
        scan(frames, 0, section->d_size);
    return frames;
}

void call_frames_free(struct call_frames *frames)
{
    if (!frames)
        return;
    g_clear_pointer(&frames->scanned, g_array_unref);
    g_free(frames);
}

static struct indexed_entry entry_in_index(const struct call_frames *frames, size_t number)
{
    if (frames->scanned)
        return g_array_index(frames->scanned, struct indexed_entry, number);

    uint64_t base = frames->file->frame_index.start;
    struct index_row row;
    memcpy(&row, frames->index_rows + number * sizeof(row), sizeof(row));
    return (struct indexed_entry){.range.start = base + row.start, .position = base + row.entry};
}

static size_t count_up_to(const struct call_frames *frames, uint64_t address)
{
    size_t low = 0;
    size_t high = frames->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (entry_in_index(frames, middle).range.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct call_frame *call_frames_find(struct call_frames *frames, uint64_t address)
{
    struct call_frame frame;
    struct frame_entry entry;

    if (range_holds(&frames->last_found.range, address))
        return &frames->last_found;

    size_t count = count_up_to(frames, address);
    if (!count ||
        !read_entry(frames, entry_in_index(frames, count - 1).position, MAX_FDE_SIZE, &entry) ||
        !read_fde(frames, &entry, &frame) || !range_holds(&frame.range, address))
        return NULL;
    frames->last_found = frame;
    return &frames->last_found;
}

uint64_t call_frames_next_start(const struct call_frames *frames, uint64_t address)
{
    size_t count = count_up_to(frames, address);

    return count < frames->count ? entry_in_index(frames, count).range.start : UINT64_MAX;
}

GArray *call_frames_ranges(struct elf_file *file)
{
    struct call_frames *frames = call_frames_of_file(file);
    GArray *ranges = g_array_new(false, false, sizeof(struct range));

    for (uint64_t start = 0; (start = call_frames_next_start(frames, start)) != UINT64_MAX;) {
        const struct call_frame *frame = call_frames_find(frames, start);

        if (frame)
            g_array_append_val(ranges, frame->range);
    }
    call_frames_free(frames);
    return ranges;
}
