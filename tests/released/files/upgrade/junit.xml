<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="gpurepro" tests="1" failures="1" errors="0" skipped="0">
    <testcase classname="upgrade" name="verdict" time="71.6">
      <failure message="the upgrade is harmful; see report.html" />
    </testcase>
  </testsuite>
</testsuites>