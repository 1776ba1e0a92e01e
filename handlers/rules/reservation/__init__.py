"""The reservation: tell Kueue, on its own Workload, what only Kueue needs to know.

Kueue compares a pod set's count, containers, resources, claims and tolerations with its job, and nothing else. So each
pod set can be given a required node affinity, which keeps it off flavors that cannot serve it, and an `overhead`, which
Kueue counts for each Pod. Neither reaches the job or its Pods.

A pod set counts the same in every flavor, while a request by memory has a price on each model. So `prices` sorts the
models into classes of one price, `pick` chooses among those by the queue's quota, and `pins` keeps the choice.
"""
