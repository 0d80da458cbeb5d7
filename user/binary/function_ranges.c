#include "binary/function_ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#define FORMAT_MASK 0x0f
#define BASE_MASK 0x70

struct eh_frame {
    const unsigned char *ident;
    Elf_Data *data;
    uint64_t address;
    Dwarf_Off last_cie;
    uint8_t last_encoding;
};

/* 0 for the formats that no x86-64 toolchain uses. */
static size_t encoded_size(uint8_t encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4:
        return 4;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return 8;
    default:
        return 0;
    }
}

static uint64_t read_encoded(const uint8_t *bytes, uint8_t encoding)
{
    uint64_t value = 0;

    memcpy(&value, bytes, encoded_size(encoding));
    return (encoding & FORMAT_MASK) == DW_EH_PE_sdata4 ? (uint64_t)(int32_t)value : value;
}

/* Each letter of the augmentation string has its datum; R's is the encoding of addresses. */
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
    size_t at = 0;

    for (const char *letter = cie->augmentation; *letter && at < cie->augmentation_data_size;
         letter++) {
        if (*letter == 'R')
            return cie->augmentation_data[at];
        if (*letter == 'P')
            at += 1 + encoded_size(cie->augmentation_data[at]);
        else if (*letter == 'L')
            at++;
    }
    return DW_EH_PE_absptr;
}

static uint8_t encoding_of(struct eh_frame *frame, const Dwarf_FDE *fde)
{
    if (fde->CIE_pointer != frame->last_cie) {
        Dwarf_CFI_Entry entry;
        Dwarf_Off next;
        bool valid =
            !dwarf_next_cfi(frame->ident, frame->data, true, fde->CIE_pointer, &next, &entry) &&
            dwarf_cfi_cie_p(&entry);

        frame->last_cie = fde->CIE_pointer;
        frame->last_encoding = valid ? address_encoding(&entry.cie) : DW_EH_PE_omit;
    }
    return frame->last_encoding;
}

static void add_function(GArray *ranges, struct eh_frame *frame, const Dwarf_FDE *fde)
{
    uint8_t encoding = encoding_of(frame, fde);
    size_t size = encoded_size(encoding);

    if (!size || fde->end - fde->start < (ptrdiff_t)(2 * size))
        return;
    struct range range = {.start = read_encoded(fde->start, encoding)};
    if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
        range.start += frame->address + (fde->start - (const uint8_t *)frame->data->d_buf);
    range.end = range.start + read_encoded(fde->start + size, encoding);
    if (range.start < range.end)
        g_array_append_val(ranges, range);
}

GArray *function_ranges_read(const struct elf_file *file)
{
    GArray *ranges = g_array_new(false, false, sizeof(struct range));
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_file_section(file, ".eh_frame", &header), NULL);

    if (!data || !data->d_buf)
        return ranges;
    struct eh_frame frame = {
        .ident = (const unsigned char *)elf_getident(file->elf, NULL),
        .data = data,
        .address = header.sh_addr,
        .last_cie = -1,
        .last_encoding = DW_EH_PE_omit,
    };
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0; !dwarf_next_cfi(frame.ident, data, true, at, &at, &entry);) {
        if (!dwarf_cfi_cie_p(&entry))
            add_function(ranges, &frame, &entry.fde);
    }
    ranges_sort(ranges);
    return ranges;
}
