# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# "make rpm" puts the version and the packager in, and the result in the source package.
Name:           ibpma
Version:        @VERSION@
Release:        1%{?dist}
Summary:        InfiniBand port counters that can be trusted
License:        GPL-2.0-only OR BSD-2-Clause
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  cmake >= 3.20
BuildRequires:  gcc-c++ >= 11
BuildRequires:  libstdc++-static
BuildRequires:  make
BuildRequires:  python3-docutils
BuildRequires:  systemd-rpm-macros
BuildRequires:  cli11-devel
BuildRequires:  cli11-static
BuildRequires:  fmt-devel >= 8.1
BuildRequires:  rapidjson-devel
BuildRequires:  rapidjson-static
BuildRequires:  pkgconfig(libibumad)
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libnl-3.0)
BuildRequires:  pkgconfig(sqlite3)
BuildRequires:  pkgconfig(libutf8proc)
BuildRequires:  libcsv-devel
BuildRequires:  pkgconfig(ncursesw)
BuildRequires:  pkgconfig(zlib)
# The exporter loads it when it starts, so rpm cannot see the need.
Requires:       libmicrohttpd.so.12()(64bit)
Suggests:       %{name}-dkms = %{version}-%{release}

%description
Totals, rates, a live view, fabric sweeps and a Prometheus exporter. A counter
that is stuck or out of date is marked, and one that is unknown is left out.

%package -n libibpma
Summary:        Library that reads RDMA port counters

%description -n libibpma
Reads port counters from the kernel, with no privilege, and computes rates.

%package -n libibpma-devel
Summary:        Development files for libibpma
Requires:       libibpma%{?_isa} = %{version}-%{release}

%description -n libibpma-devel
Headers, the manual, and files for pkg-config and CMake.

%package dkms
Summary:        Kernel module for 64-bit InfiniBand port counters
BuildArch:      noarch
Requires:       dkms >= 2.8
Requires:       kmod
Requires(preun): dkms
Requires(posttrans): dkms

%description dkms
Puts a port's PMA counters beside its driver's statistics. DKMS builds it for
each kernel whose headers are installed, and for OFED where that is installed.
It loads with ib_core at the next boot; installing it reloads no driver.

%prep
%autosetup

%build
%set_build_flags
make %{?_smp_build_ncpus:JOBS=%{_smp_build_ncpus}} LIBDIR=%{_lib}

%install
%make_install install-dkms PREFIX=%{_prefix} LIBDIR=%{_lib} MODPROBE_DIR=%{_modprobedir}
rm %{buildroot}%{_libdir}/libibpma.a
chmod 755 %{buildroot}%{_libdir}/libibpma.so.1.%{version}
# Only Debian's kernel headers run it.
rm -r %{buildroot}%{_sysconfdir}/kernel/header_postinst.d
install -d %{buildroot}%{_localstatedir}/lib/%{name}

%check
test "$(%{buildroot}%{_bindir}/ibpma --version)" = "ibpma %{version}"

%post
%systemd_post ibpma-exporter.service ibpma-fabric-exporter.service

%preun
%systemd_preun ibpma-exporter.service ibpma-fabric-exporter.service

%postun
%systemd_postun_with_restart ibpma-exporter.service ibpma-fabric-exporter.service

# In an upgrade this runs for the old version, and then the next for the new one.
%preun dkms
if [ -d %{_sharedstatedir}/dkms/%{name}/%{version} ]; then
    dkms remove %{name}/%{version} --all || :
fi

%posttrans dkms
/usr/sbin/ibpma-rebuild || :

# The module follows OFED, and headers that come after their kernel.
%transfiletriggerin dkms -- %{_usrsrc}/ofa_kernel %{_usrsrc}/mlnx-ofa_kernel %{_usrsrc}/kernels
cat >/dev/null
/usr/sbin/ibpma-rebuild || :

%transfiletriggerpostun dkms -- %{_usrsrc}/ofa_kernel %{_usrsrc}/mlnx-ofa_kernel
/usr/sbin/ibpma-rebuild || :

%files
%license COPYING
%doc %{_docdir}/%{name}
%{_bindir}/ibpma
%{_datadir}/%{name}
%dir %{_datadir}/bash-completion
%dir %{_datadir}/bash-completion/completions
%{_datadir}/bash-completion/completions/ibpma
%{_mandir}/man1/ibpma.1*
%{_unitdir}/ibpma-exporter.service
%{_unitdir}/ibpma-fabric-exporter.service
%dir %{_localstatedir}/lib/%{name}

%files -n libibpma
%license COPYING
%doc README.md
%{_libdir}/libibpma.so.1
%{_libdir}/libibpma.so.1.%{version}

%files -n libibpma-devel
%{_includedir}/ibpma
%{_libdir}/libibpma.so
%{_libdir}/cmake/ibpma
%{_libdir}/pkgconfig/ibpma.pc
%{_mandir}/man3/libibpma.3*

%files dkms
%license COPYING
%{_usrsrc}/%{name}-%{version}
%{_modprobedir}/ibpma.conf
%{_mandir}/man8/ibpma-rebuild.8*
/usr/sbin/ibpma-rebuild
%{_prefix}/lib/kernel/install.d/41-ibpma.install
%{_sysconfdir}/kernel/postinst.d/dkms-ibpma

%changelog
* @DATE@ @MAINTAINER@ - @VERSION@-1
- Built from the source tree
