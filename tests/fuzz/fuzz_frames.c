/* Unwind rows, from any bytes as a file's .eh_frame or .debug_frame. */
#include <elf.h>
#include <stddef.h>

#include "binary/unwind/unwind_rows.h"

/* About where the seeds had their code and their tables. */
#define CODE_PAGE 0x1000
#define SECTION_ADDRESS 0x2100
#define NAMES "\0.eh_frame\0.debug_frame"
#define CIE_ID_OFFSET 4

struct image {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    Elf64_Shdr sections[3];
    char names[sizeof(NAMES)];
};

static struct image image_before(const uint8_t *data, size_t size)
{
    /* The id of a CIE is 0 in the one section, and all ones in the other. */
    bool is_debug_frame = size > CIE_ID_OFFSET && (data[0] == 0xff || data[CIE_ID_OFFSET]);

    return (struct image){
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                               EV_CURRENT},
                   .e_type = ET_DYN,
                   .e_machine = EM_X86_64,
                   .e_version = EV_CURRENT,
                   .e_phoff = offsetof(struct image, segment),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = 1,
                   .e_shoff = offsetof(struct image, sections),
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = 3,
                   .e_shstrndx = 1},
        .segment = {.p_type = PT_LOAD,
                    .p_offset = sizeof(struct image),
                    .p_vaddr = SECTION_ADDRESS,
                    .p_filesz = size},
        .sections[1] = {.sh_type = SHT_STRTAB,
                        .sh_offset = offsetof(struct image, names),
                        .sh_size = sizeof(NAMES)},
        .sections[2] = {.sh_name = is_debug_frame ? sizeof("\0.eh_frame") : 1,
                        .sh_type = SHT_PROGBITS,
                        .sh_addr = SECTION_ADDRESS,
                        .sh_offset = sizeof(struct image),
                        .sh_size = size},
        .names = NAMES,
    };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct image image = image_before(data, size);
    g_autoptr(GByteArray) file = g_byte_array_new();
    size_t count;

    g_byte_array_append(file, (const uint8_t *)&image, sizeof(image));
    g_byte_array_append(file, data, size);

    struct module *module = module_open_image("fuzzed", file->data, file->len, NULL);
    const struct unwind_row *rows = unwind_rows(module, CODE_PAGE, &count);

    g_assert(count > 0 && rows[0].page_offset == 0 &&
             rows[count - 1].page_offset < UNWIND_PAGE_SIZE);
    for (size_t i = 1; i < count; i++)
        g_assert(rows[i - 1].page_offset < rows[i].page_offset);
    module_free(module);
    return 0;
}
