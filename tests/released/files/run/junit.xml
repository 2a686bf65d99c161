<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="gpurepro" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="kueue" name="kueue/quota-in-use" time="18.5">
      <system-out>symptom: Workload default/job-second-7a2b2 QuotaReserved=False (Pending): couldn't assign flavors to pod set main: insufficient unused quota for nvidia.com/gpu in flavor gpu, 1 more needed; pod notebook is SchedulingGated: Scheduling is blocked due to non-empty scheduling gates
worked: Let the Job that holds the quota finish</system-out>
    </testcase>
  </testsuite>
</testsuites>