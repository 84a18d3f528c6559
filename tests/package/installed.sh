#!/usr/bin/env bash
# The installed tree, after being moved, as applications, vendors and packagers use it.

# shellcheck source=../support/command.sh
source "$(dirname "$0")/../support/command.sh"

app=$FALLWAY_SOURCE_DIR/tests/package/app
prefix="$scratch/moved here"
cmake --install "$FALLWAY_BUILD_DIR" --prefix "$scratch/installed" >/dev/null || exit
mv "$scratch/installed" "$prefix"
PATH=$prefix/bin:$PATH

# build_against_prefix SOURCE_FOLDER
build_against_prefix() {
    expect_status 0 cmake -S "$1" -B build -DCMAKE_PREFIX_PATH="$prefix"
    expect_status 0 cmake --build build
}

# expect_static PROGRAM: it works, with the installed worker and plugins but not the shared library.
expect_static() {
    ! readelf -d "$1" | grep 'NEEDED.*fallway' || fail "$1 links the shared library"
    expect_output "the Bard" "$1"
}

test_the_command_runs_from_its_new_place() {
    ln -s "$prefix/bin/fallway" linked
    expect_output b ./linked replace a b --backend reference --set reference.isolation=process <<<a
    expect_contains "$(fallway info --backend reference)" "$prefix/$LIBDIR/fallway/reference.so"
    ! readelf -d "$prefix/bin/fallway" "$prefix/$LIBDIR"/{libfallway.so,fallway/*} |
        grep -F "$FALLWAY_BUILD_DIR" || fail "a path into the build tree is left"
}

test_soname_and_exports() {
    local library=$prefix/$LIBDIR/libfallway.so plugin
    expect_contains "$(readelf -d "$library")" "soname: [libfallway.so.1]"
    expect_equal "$(nm -D --defined-only --format=just-symbols "$library" | sort)" \
        "$(echo '#include <fallway.h>' | cc -E -P -I "$prefix/include" - | tr '\n' ' ' |
            grep -oP 'visibility\("default"\)\)\)[^(]*?\Kfwy_\w+(?=\()' | sort)"
    expect_output "$(nm -D --defined-only --format=just-symbols "$library")" \
        nm --extern-only --defined-only --format=just-symbols "${library%.so}.a"
    ! readelf -d "$library" | grep -iE 'NEEDED.*(cuda|opencl)' || fail "the host links a GPU library"
    for plugin in "$prefix/$LIBDIR"/fallway/*.so; do
        local entries=fwy_plugin_entry
        [[ $plugin != */cuda.so ]] || entries=$'fwy_interop_entry\n'$entries
        expect_output "$entries" nm -D --defined-only --format=just-symbols "$plugin"
    done
}

test_find_package() {
    build_against_prefix "$app"
    expect_output "the Bard" build/app
    expect_static build/app-static
}

test_pkg_config() {
    ln -s "$prefix" prefix
    local flags
    read -ra flags < <(PKG_CONFIG_PATH=prefix/$LIBDIR/pkgconfig pkg-config --cflags --libs fallway)
    cc "$app/app.c" "${flags[@]}" -o app
    expect_output "the Bard" env LD_LIBRARY_PATH="prefix/$LIBDIR" ./app
}

test_a_static_program_finds_the_plugins_as_the_loader_would_find_the_library() {
    ln -s "$prefix" prefix
    local flags
    read -ra flags < <(PKG_CONFIG_PATH=$PWD/prefix/$LIBDIR/pkgconfig \
        pkg-config --cflags --libs fallway-static)
    mkdir -p bin lib/fallway
    cc "$app/app.c" "$app/clash.c" "${flags[@]}" -o bin/app
    # Anyone may have made a folder near the program, or in the working directory.
    touch lib/fallway/fallway-worker
    LD_LIBRARY_PATH=lib expect_static bin/app

    cc -shared -fPIC -Dmain=run "$app/app.c" "${flags[@]}" -o module.so
    cc -x c - -x none "$PWD/module.so" -o bin/host <<<'int run(void); int main(void) { return run(); }'
    expect_static bin/host

    mv prefix elsewhere
    LD_LIBRARY_PATH=$PWD/elsewhere/$LIBDIR expect_static bin/app
    [[ -d /usr/lib/fallway ]] || expect_error 1 "run path or LD_LIBRARY_PATH" bin/app
}

test_a_vendor_builds_the_template_and_lists_it() {
    cp -r "$prefix/share/fallway/plugin-template" acme
    build_against_prefix acme
    printf '[fallway]\nplugin_path = %s\nbackends = acme, reference\n' "$PWD/build" >acme.ini
    expect_output b fallway replace a b --config acme.ini --explain <<<a
    expect_contains "$err" "replace ran on acme"
    expect_status 0 fallway check build/acme.so --filter literal-short,greedy-short,lz4-random,short-pairs --effort 0
}

test_the_plugin_api_installs_alone() {
    expect_status 0 cmake -S "$FALLWAY_SOURCE_DIR/plugin-api" -B api
    prefix=$PWD/alone
    expect_status 0 cmake --install api --prefix "$prefix"
    build_against_prefix "$prefix/share/fallway/plugin-template"
    [[ -f build/acme.so ]]
}

test_manual_pages_format_cleanly() {
    need_program groff
    expect_status 0 groff -man -ww -z "$prefix"/share/man/man1/fallway.1
    expect_equal "$err" ""
    expect_status 0 groff -man -ww -z "$prefix"/share/man/man5/fallway.ini.5
    expect_equal "$err" ""
}

test_every_link_of_the_manual_leads_somewhere() {
    local page link count=0
    while IFS=: read -r page link; do
        [[ -e ${page%/*}/$link ]] || fail "$page links to $link"
        count=$((count + 1))
    done < <(grep -roP --include='*.md' '\]\(\K(?!https:)[^)#]+' "$prefix/share/doc/fallway")
    ((count > 20))
}

test_packages() {
    need_program dpkg-deb
    expect_status 0 cpack --config "$FALLWAY_BUILD_DIR/CPackConfig.cmake" -B .
    tar xf fallway-*.tar.gz
    expect_output b fallway-*/bin/fallway replace a b --backend reference <<<a
    dpkg-deb --extract fallway_*.deb root
    expect_output b root/usr/bin/fallway replace a b --backend reference <<<a

    local depends package
    depends=$(dpkg-deb --field fallway_*.deb Depends)
    [[ $depends != *cuda* && $depends != *opencl* ]] || fail "a GPU library is required: $depends"
    for package in $(tr , '\n' <<<"$depends" | awk '{ print $1 }'); do
        expect_status 0 dpkg-query --status "$package"
    done

    need_program lintian
    lintian --allow-root --fail-on error fallway_*.deb >report || fail "$(<report)"
}

run_tests
